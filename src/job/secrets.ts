import type { Call } from './job.js';

export const HIDDEN = '[hidden]';

const SECRET_HEADER =
  /auth(?!ors?\b|ority)|cookie|token|secret|passw|pwd|credential|signature|session|jwt|(?:^|[-_]|api|access)key$/i;

/** These only look secret, and whoever reads a result may need them. */
const HARMLESS_HEADER =
  /^(?:www|proxy)-authenticate$|^access-control-|idempotency|rate-?limit|(?:page|next|continuation)-?token|(?:partition|routing|cache|surrogate)-?key/i;

/** A shorter secret also occurs inside innocent words. */
const MIN_LENGTH_ANYWHERE = 8;

/** A shorter secret is also an innocent word or number, so it needs a label such as `password=`. */
const MIN_LENGTH_AS_WORD = 6;

/** From here on, a cookie's value or a user name without a real password is taken for a key. */
const MIN_KEY_LENGTH = 12;

/** Keeps the search for echoes linear, whatever a job holds. */
const MAX_SECRETS = 256;

const LABEL = /(?:pass(?:word|wd)?|pwd|secret|token|key|basic|bearer|auth\w*)[\s"'\\:=>]+$/i;
const WORD_CHARACTER = /[\p{L}\p{N}]/u;

export function isSecretHeader(name: string): boolean {
  return SECRET_HEADER.test(name) && !HARMLESS_HEADER.test(name);
}

/** What a target could echo of this call's credentials. */
export function secretsOf(call: Call): string[] {
  const secrets: string[] = [];
  for (const name in call.headers) {
    if (isSecretHeader(name)) secrets.push(...secretsOfHeader(name, call.headers[name] ?? ''));
  }
  return secrets;
}

export function secretsOfHeader(name: string, value: string): string[] {
  if (/cookie/i.test(name)) {
    const values = value.split(';', MAX_SECRETS).map((pair) => pair.slice(pair.indexOf('=') + 1));
    return [value, ...values.filter((text) => text.length >= MIN_KEY_LENGTH)];
  }
  const [, scheme, token] = /^([\w-]+) +(\S+)$/.exec(value) ?? [];
  if (!scheme || !token) return [value];
  if (scheme.toLowerCase() !== 'basic') return [token];
  return secretsOfPair(Buffer.from(token, 'base64').toString(), token);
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

/** Finds secrets, in the spellings that servers echo them in, and hides them. */
export class EchoFilter {
  private readonly spellings: string[] = [];

  constructor(secrets: readonly string[]) {
    for (const secret of secrets.slice(0, MAX_SECRETS)) {
      for (const spelling of spellingsOf(secret)) {
        if (spelling && !this.spellings.includes(spelling)) this.spellings.push(spelling);
      }
    }
    // Longest first, or hiding a secret would leave the rest of one that contains it.
    this.spellings.sort((a, b) => b.length - a.length);
  }

  /** False if no string in the JSON can hold a secret. */
  mayMatch(json: string): boolean {
    if (this.spellings.length === 0) return false;
    return json.includes('\\') || this.spellings.some((spelling) => json.includes(spelling));
  }

  /** `label` is the name of the member or header that holds the text. */
  hide(text: string, label = ''): string {
    let result = text;
    for (const secret of this.spellings) {
      if (!result.includes(secret)) continue;
      result = result.replaceAll(secret, (_match, at: number, whole: string) =>
        isEcho(secret, whole, at, label) ? HIDDEN : secret,
      );
    }
    return result;
  }

  /** For text that was cut short, perhaps in the middle of a secret. */
  hideCutOff(text: string): string {
    const whole = this.hide(text);
    for (const secret of this.spellings) {
      if (secret.length <= MIN_LENGTH_AS_WORD) break;
      const tail = whole.slice(-secret.length);
      const at = tail.indexOf(secret.slice(0, MIN_LENGTH_AS_WORD));
      if (at >= 0 && secret.startsWith(tail.slice(at))) {
        return whole.slice(0, at - tail.length) + HIDDEN;
      }
    }
    return whole;
  }
}

function spellingsOf(secret: string): string[] {
  if (/^[\w.-]*$/.test(secret)) return [secret];
  const escaped = JSON.stringify(secret).slice(1, -1);
  const ascii = escaped.replace(
    /[^ -~]/g,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
  const texts = [secret, escaped, escaped.replaceAll('/', '\\/')];
  // The trip through bytes mends a lone surrogate, on which encodeURIComponent throws.
  const percentEncoded = encodeURIComponent(Buffer.from(secret).toString());
  return [
    ...texts,
    ascii,
    ascii.replaceAll('/', '\\/'),
    percentEncoded,
    percentEncoded.replaceAll('%20', '+'),
    // Headers and binary bodies are read a byte at a time.
    ...texts.map((text) => Buffer.from(text).toString('latin1')),
  ];
}

function isEcho(secret: string, text: string, at: number, label: string): boolean {
  if (secret.length >= MIN_LENGTH_ANYWHERE) return true;
  if (WORD_CHARACTER.test(text.charAt(at - 1) + text.charAt(at + secret.length))) return false;
  if (secret.length >= MIN_LENGTH_AS_WORD || /.:./.test(secret)) return true;
  return LABEL.test(at === 0 ? `${label}:` : text.slice(Math.max(0, at - 32), at));
}
