import { isObject, JsonDocument } from '../job/json-document.js';

/** The job is a dead letter. The message is the reason, and holds no secrets. */
export class JobGivenUpError extends Error {
  override readonly name = 'JobGivenUpError';

  constructor(
    readonly jobId: string,
    readonly tries: number,
    reason: string,
  ) {
    super(reason);
  }
}

/** The result in a reply, or `JobGivenUpError`. A result may have an `error` of its producer's. */
export function readReply(bytes: Buffer): unknown {
  const reply = JsonDocument.parse(bytes).value;
  if (!isObject(reply) || 'response' in reply || typeof reply.error !== 'string') return reply;
  throw new JobGivenUpError(reply.job_id as string, reply.tries as number, reply.error);
}
