import type { Caller } from '../http/caller.js';
import type { ConsumerEvents } from './events.js';
import type { Hooks } from './hooks.js';
import type { ConsumerOptions } from './options.js';

/** What running one consumer's jobs takes. */
export interface RunnerParts {
  readonly options: ConsumerOptions;
  readonly hooks: Hooks;
  readonly caller: Caller;
  readonly events: ConsumerEvents;
  /** Epoch milliseconds. */
  readonly now: () => number;
}
