import type { CallOutcome } from '../http/outcome.js';

/** A job that wants to call a host. */
export interface Applicant {
  readonly origin: string;
  /** The size of its message. */
  readonly bytes: number;
  /** The lane it was delivered from. A job from a main queue has fresh jobs behind it. */
  readonly lane: number | undefined;
  /** Others are kept waiting for it, so it goes to the front of its host's line. */
  readonly urgent: boolean;
  /** How much longer it may be set aside. */
  readonly waitLeftMs: number;
}

export type Admission =
  /** `done` must be called once: with the outcome, or with none if no call was made. */
  | { readonly answer: 'call'; done(outcome?: CallOutcome): void }
  | { readonly answer: 'set aside'; readonly lane: number }
  | { readonly answer: 'waited too long'; readonly lastFailure: string | undefined }
  | { readonly answer: 'stopping' };

/** Decides whether a host may be called now. */
export interface Gate {
  admit(applicant: Applicant): Admission | Promise<Admission>;
  /** Hears how a try was judged: why it failed, or nothing if it succeeded. */
  judged(origin: string, failure: string | undefined): void;
  /** Whether a call to this origin can be expected to start and end quickly. */
  isPrompt(origin: string): boolean;
}
