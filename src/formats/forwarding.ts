import type { JobInput } from '../job/job.js';
import type { JsonDocument } from '../job/json-document.js';

/** The empty `authentication` keeps a member of that name in the body from becoming a credential. */
export function forwardingJob(url: string, body: JsonDocument): JobInput {
  return { url, body, authentication: '' };
}

/** The other system would take a part of a response for the whole. */
export const CUT_SHORT =
  'the response is over max_response_size, and a part of it is not passed on';
