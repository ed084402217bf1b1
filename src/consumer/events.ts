import { EventEmitter } from 'node:events';
import type { CallError } from '../http/outcome.js';
import type { Stage } from './headers.js';

/** Every field is free of secrets. */
export interface TryEvent {
  readonly consumer: string;
  readonly jobId: string;
  readonly stage: Stage;
  /** Counts from 1. */
  readonly try: number;
  readonly maxTries: number;
  /** Undefined when the try ran `handleSuccess` and made no call. */
  readonly origin: string | undefined;
  /** Such as `POST https://partner.example/members`. */
  readonly target: string;
  readonly durationMs: number;
  readonly status: number | undefined;
  readonly errorKind: CallError['kind'] | undefined;
  readonly outcome: 'success' | 'retry' | 'dead';
  readonly reason: string | undefined;
  readonly retryInMs: number | undefined;
}

export interface DeadLetterEvent {
  readonly consumer: string;
  readonly jobId: string;
  readonly stage: Stage | 'invalid';
  readonly reason: string;
  /** False if no try ended it: it was invalid, waited too long, or crashed its worker. */
  readonly afterTry: boolean;
}

export interface EventMap {
  try: [TryEvent];
  deadLetter: [DeadLetterEvent];
  setAside: [{ consumer: string; jobId: string; origin: string }];
  backingOff: [{ consumer: string; origin: string; backingOff: boolean; reason?: string }];
  /** A hook broke, and the stock behaviour stood in for it. */
  brokenHook: [{ consumer: string; jobId: string; reason: string }];
  /** Once for each consumer, at the first job that was not published as persistent. */
  transientJob: [{ consumer: string }];
}

/** What the consumers of one process are doing. Logs, metrics and the dashboard feed on it. */
export class ConsumerEvents extends EventEmitter<EventMap> {}
