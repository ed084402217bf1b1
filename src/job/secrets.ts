import type { Call } from './job.js';
import { memoized } from './memoized.js';

export const HIDDEN = '[hidden]';

const SECRET_HEADER =
  /auth(?!ors?\b|ority)|cookie|token|secret|passw|pwd|credential|signature|session|jwt|(?:^|[-_]|api|access)key$|(?:^|[-_])pass$/i;

/** These only look secret, and whoever reads a result may need them. */
const HARMLESS_HEADER =
  /^(?:www|proxy)-authenticate$|^access-control-|idempotency|rate-?limit|(?:page|next|continuation)-?token|(?:partition|sort|routing|cache|surrogate)-?key/i;

/** From here on, a cookie's value or a user name without a real password is taken for a key. */
const MIN_KEY_LENGTH = 12;

const MAX_COOKIES = 50;

export const isSecretHeader = memoized(
  (name) => SECRET_HEADER.test(name) && !HARMLESS_HEADER.test(name),
);

/** Whether hiding this wherever it occurs would spare ordinary words. */
export function looksLikeKey(text: string): boolean {
  return text.length >= MIN_KEY_LENGTH || (text.length >= 8 && !/^[a-z]+$/i.test(text));
}

export function queryOf(url: string): [name: string, value: string][] {
  const start = url.indexOf('?');
  return start < 0 ? [] : [...new URLSearchParams(url.slice(start))];
}

/** What a target could echo of this call's credentials. */
export function secretsOf(call: Call): string[] {
  const secrets: string[] = [];
  for (const name in call.headers) {
    if (isSecretHeader(name)) secrets.push(...secretsOfHeader(name, call.headers[name] ?? ''));
  }
  return secrets;
}

const fromBase64 = memoized((text) => Buffer.from(text, 'base64').toString());

export function secretsOfHeader(name: string, value: string): string[] {
  if (/cookie/i.test(name)) {
    const values = value.split(';', MAX_COOKIES).map((pair) => pair.slice(pair.indexOf('=') + 1));
    return [value, ...values.filter((text) => text.length >= MIN_KEY_LENGTH)];
  }
  const [, scheme, token] = /^([\w-]+) +(\S+)$/.exec(value) ?? [];
  if (!scheme || !token) return [value];
  if (scheme.toLowerCase() !== 'basic') return [token];
  return secretsOfPair(fromBase64(token), token);
}

/** For `user:password`. */
export function secretsOfPair(
  pair: string,
  base64 = Buffer.from(pair).toString('base64'),
): string[] {
  const colon = pair.indexOf(':');
  const password = pair.slice(colon + 1);
  const userIsKey = password.length <= 1 && colon >= MIN_KEY_LENGTH;
  return [base64, pair, userIsKey ? pair.slice(0, colon) : password];
}
