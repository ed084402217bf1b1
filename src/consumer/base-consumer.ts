import type { AxiosInstance } from 'axios';
import { AxiosHandle } from '../http/axios-handle.js';
import type { CallError } from '../http/outcome.js';
import type { JobInput, JobResult } from '../job/job.js';
import type { CallResponse } from '../job/response.js';
import { isStockSuccess } from '../retry/success.js';
import { giveUp, retry, type Verdict } from '../retry/verdict.js';
import type { Format, JobMessage, JobSource, Outcome, Reply } from './format.js';
import type { Stage } from './headers.js';
import type { ConsumerOptions } from './options.js';

/** A try that did not succeed. */
export interface Failure {
  readonly jobId: string;
  readonly stage: Stage;
  /** The job or, in the other stages, the callback. */
  readonly job: JobInput;
  /** Tries so far, this one included. */
  readonly tries: number;
  /** Such as `HTTP 503`. It holds no secrets. */
  readonly reason: string;
  readonly response?: CallResponse;
  /** Why there is no response. */
  readonly error?: CallError;
}

/**
 * A `T` or a promise of one. The union would stop `return super.hook()` from compiling in a
 * synchronous override, and `T` alone would forbid an async one.
 */
// eslint-disable-next-line @typescript-eslint/no-explicit-any, @typescript-eslint/no-unused-vars
export type HookResult<T> = any;

/** @internal */
export const WIRING = Symbol('wiring');

/**
 * The stock behaviour of a consumer. Override any hook; each may be async. Hooks get copies and
 * have the consumer's `timeout` to answer. One that throws or hangs cannot lose a job.
 */
export class BaseConsumer {
  /** @internal Filled in before the first job, so that a subclass has nothing to pass to `super()`. */
  readonly [WIRING]: { handle: AxiosHandle; options?: ConsumerOptions; format?: Format } = {
    handle: new AxiosHandle(),
  };

  /** axios on QueuePro's connections and guards. Interceptors added to it apply to job calls too. */
  get http(): AxiosInstance {
    return this[WIRING].handle.instance;
  }

  /** Judges the answer to a job's own call, on every try. */
  isSuccess(response: CallResponse, _job?: JobInput): HookResult<boolean> {
    return isStockSuccess(response, this[WIRING].options!.success);
  }

  /** Decides what follows a failed try, in any stage. `max_tries` binds whatever it says. */
  handleFailed({ response, error, reason }: Failure): HookResult<Verdict> {
    const { retry: rules, success } = this[WIRING].options!;
    const mayHaveWorked = error?.received && isStockSuccess(error.received, success);
    const isFinal = response
      ? rules.giveUpOn.includes(response.status)
      : error?.kind === 'denied' || mayHaveWorked;
    return isFinal ? giveUp(reason) : retry();
  }

  /** Runs once the result is stored. If it throws it is retried, and the job's call is not. */
  handleSuccess(_result: JobResult): HookResult<void> {}

  /** Reads a job from a message, on every try. If it throws, the message is an invalid job. */
  toJob(message: JobMessage): HookResult<JobSource> {
    return this[WIRING].format!.toJob(message);
  }

  /** What to tell the sender when its job has succeeded or been given up. */
  toReply(outcome: Outcome): HookResult<Reply | undefined> {
    return this[WIRING].format!.toReply(outcome);
  }
}
