import type { Format } from '../consumer/format.js';

/** A message that is the job itself. */
export const plainFormat: Format = {
  toJob: (message) => message.json,
  expectsReply: ({ properties }) => Boolean(properties.replyTo),
  toReply: ({ jobId, tries, result, error }) => ({
    body: result ?? { job_id: jobId, tries, error },
  }),
  adapt: (topology) => topology,
};
