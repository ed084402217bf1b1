import { EchoFilter } from './echo-filter.js';
import type { Call } from './job.js';
import { isSecretHeader, looksLikeKey, queryOf } from './secrets.js';
import { secretsInBody } from './show-job.js';
import { showUrlsIn } from './show-url.js';

export { HIDDEN, isSecretHeader, secretsOf } from './secrets.js';
export { showJob } from './show-job.js';
export { showCall, showUrl } from './show-url.js';

/** Text for people, without `secrets` or the credentials and query values of any URL in it. */
export function scrub(text: string, secrets: readonly string[]): string {
  const echoes = new EchoFilter(secrets);
  // Before too, since a secret may itself hold what looks like an escape.
  return showUrlsIn(echoes.hide(withPlainEscapes(echoes.hide(text))));
}

/** Each JSON library escapes characters of its own choosing: .NET a `+`, Go an `&`. */
function withPlainEscapes(text: string): string {
  return text.replace(/(?:\\u[\da-fA-F]{4})+/g, (run) =>
    JSON.stringify(JSON.parse(`"${run}"`)).slice(1, -1),
  );
}

/** What an error page could echo of a call's body and query, and people are not shown. */
export function secretsInside({ body, path }: Call): string[] {
  const secrets = body ? secretsInBody(body.toString()) : [];
  for (const [name, value] of queryOf(path)) {
    if (isSecretHeader(name) || looksLikeKey(value)) secrets.push(value);
  }
  return secrets;
}
