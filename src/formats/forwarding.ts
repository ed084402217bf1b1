import type { JobInput } from '../job/job.js';
import type { JsonDocument } from '../job/json-document.js';

/** The empty `authentication` keeps a member of that name in the body from becoming a credential. */
export function forwardingJob(url: string, body: JsonDocument): JobInput {
  return { url, body, authentication: '' };
}

/**
 * The back end's answer, without echoes of its credentials. Throws if it was cut short, which
 * makes a dead letter of the job: the other system would take the part for the whole.
 */
export function answerIn(result: JsonDocument): JsonDocument {
  const response = result.member('response')!;
  if (response.member('truncated')) {
    throw new Error('the response is over max_response_size, and a part of it is not passed on');
  }
  return response.member('body')!;
}
