import type {
  Address,
  Message,
  MessageHeaders,
  MessageProperties,
  Topology,
} from '../broker/broker.js';
import type { JobInput } from '../job/job.js';
import { JsonDocument } from '../job/json-document.js';
import type { CallResponse } from '../job/response.js';

/** A message from the api queue, as `toJob` and `toReply` see it. */
export class JobMessage implements Message {
  private parsed: JsonDocument | undefined;

  constructor(
    readonly body: Buffer,
    readonly headers: MessageHeaders,
    readonly properties: MessageProperties,
  ) {}

  /** The body as JSON, parsed once. Its members keep their digits when put in a job or a reply. */
  get json(): JsonDocument {
    return (this.parsed ??= JsonDocument.parse(this.body));
  }
}

/** A job, or its JSON. */
export type JobSource = JobInput | JsonDocument | Buffer;

/** How a job ended: with a result, or given up with an error. */
export type Outcome = {
  readonly message: JobMessage;
  readonly jobId: string;
  readonly tries: number;
} & (
  | {
      readonly result: JsonDocument;
      readonly response: CallResponse;
      /** The response's body to pass on: only echoes of the call's own credentials are hidden. */
      readonly answer: JsonDocument;
      readonly error?: undefined;
    }
  | {
      readonly result?: undefined;
      readonly response?: CallResponse;
      readonly answer?: undefined;
      readonly error: string;
    }
);

export interface Reply {
  /** A Buffer is sent as it is, anything else as JSON. */
  body: unknown;
  /** The message's `replyTo` by default. With neither, nothing is sent. */
  to?: Address;
  /** By default JSON, under the message's `correlationId`. */
  properties?: MessageProperties;
  headers?: MessageHeaders;
  /** Stored as surely as a result. Otherwise it is dropped if its receiver has gone. */
  durable?: boolean;
}

/** How a consumer's messages are read and answered, unless a subclass says otherwise. */
export interface Format {
  toJob(message: JobMessage): JobSource;
  toReply(outcome: Outcome): Reply | undefined;
  /** Why a successful response cannot be passed on, if it cannot. The job is then given up. */
  objection?(response: CallResponse): string | undefined;
  /** False if `toReply` surely has nothing to say, which saves preparing the outcome. */
  expectsReply(message: JobMessage): boolean;
  /** The consumer's topology, with whatever the other system expects to find. */
  adapt(topology: Topology): Topology;
}
