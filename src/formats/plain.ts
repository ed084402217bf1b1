import type { Outcome } from '../consumer/format.js';

/** What a sender is told of its job: the result, or why it was given up. */
export function plainAnswer({ jobId, tries, result, error }: Outcome): unknown {
  return result ?? { job_id: jobId, tries, error };
}
