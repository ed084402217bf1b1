import { EchoFilter } from './echo-filter.js';
import { showUrlsIn } from './show-url.js';

export { HIDDEN, isSecretHeader, secretsOf } from './secrets.js';
export { showJob } from './show-job.js';
export { showCall, showUrl } from './show-url.js';

/** Text for people, without `secrets` or the credentials and query values of any URL in it. */
export function scrub(text: string, secrets: readonly string[]): string {
  return showUrlsIn(new EchoFilter(secrets).hide(text));
}
