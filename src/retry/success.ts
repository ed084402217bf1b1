import type { CallResponse } from '../job/response.js';
import type { SuccessOptions } from './options.js';

export function is2xx(status: number): boolean {
  return status >= 200 && status < 300;
}

/** The stock rule for a job's own call. */
export function isStockSuccess(
  response: CallResponse,
  { statuses, emptyBody }: SuccessOptions,
): boolean {
  const accepted = statuses ? statuses.includes(response.status) : is2xx(response.status);
  // Only a 200 needs a body: 201, 202 and 204 say that the work was taken on.
  const lacksBody =
    response.status === 200 && response.body.length === 0 && response.method !== 'HEAD';
  return accepted && !(lacksBody && emptyBody === 'fail');
}
