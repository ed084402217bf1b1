import type { JsonDocument } from './json-document.js';

export const METHODS = ['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS'] as const;

export type Method = (typeof METHODS)[number];

/** One HTTP request of a job, checked and ready to send. */
export interface Call {
  /** Scheme, host and port, as `URL.origin` spells them. */
  readonly origin: string;
  /** Path and query. */
  readonly path: string;
  readonly method: Method;
  /** Lower-case names. Includes `content-type` when there is a body, and Basic `authorization`. */
  readonly headers: Readonly<Record<string, string>>;
  readonly body: Buffer | undefined;
  /** The name of a configured credential. */
  readonly credential: string | undefined;
}

/** A job's own changes to its consumer's retry rules. */
export interface Overrides {
  readonly timeoutMs?: number;
  readonly maxTries?: number;
  readonly retryDelayMs?: number;
}

/** A job that passed every check. */
export interface Job {
  readonly id: string | undefined;
  readonly call: Call;
  readonly callback: Call | undefined;
  readonly failureCallback: Call | undefined;
  readonly overrides: Overrides;
  readonly delayMs: number | undefined;
  /** Since the epoch. With `delayMs` as well, the later of the two holds. */
  readonly notBeforeMs: number | undefined;
  readonly document: JsonDocument;
}

/** What the operator lets a job ask for. */
export interface JobRules {
  readonly maxJobBytes: number;
  readonly maxTimeoutMs: number;
  readonly maxTries: number;
  readonly minRetryDelayMs: number;
  readonly maxRetryDelayMs: number;
  /** The origins that each named credential may be sent to. */
  readonly credentialOrigins: ReadonlyMap<string, readonly string[]>;
}

/** A duration with its unit, such as `500ms`, `30s`, `2m`, `1h` or `7d`. */
export type Duration = string;

export interface CallInput {
  url: string;
  method?: Method | Lowercase<Method>;
  body?: unknown;
  /** `user:password`, sent as Basic authentication. */
  authentication?: string;
  headers?: Record<string, string>;
  credential?: string;
}

/** A job as a producer writes it. Fields of the producer's own come back in the result. */
export interface JobInput extends CallInput {
  job_id?: string;
  callback_data?: CallInput;
  failure_callback?: CallInput;
  timeout?: Duration;
  max_tries?: number;
  retry_delay?: Duration;
  delay?: Duration;
  /** An ISO 8601 time with a zone. */
  not_before?: string;
  [producerField: string]: unknown;
}

/** What the success queue holds: the job without its credentials, and how it went. */
export interface JobResult extends JobInput {
  job_id: string;
  tries: number;
  response: {
    status: number;
    headers: Record<string, string>;
    body: unknown;
    encoding?: 'base64';
    truncated?: true;
  };
}

/** The message names the field and the cause, and never quotes a value that may be secret. */
export class InvalidJobError extends Error {
  override readonly name = 'InvalidJobError';
}
