export type Backoff =
  | { kind: 'fixed' }
  | { kind: 'exponential' }
  /** The last delay repeats. */
  | { kind: 'list'; delaysMs: number[] };

export interface RetryOptions {
  /** Calls in all, the first included. */
  maxTries: number;
  delayMs: number;
  backoff: Backoff;
  /** Caps exponential growth and `Retry-After`. */
  maxDelayMs: number;
  giveUpOn: number[];
}

export interface SuccessOptions {
  /** Undefined means any 2xx. */
  statuses: number[] | undefined;
  emptyBody: 'fail' | 'ok';
}
