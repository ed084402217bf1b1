import { HIDDEN } from './secrets.js';

/** A shorter secret also occurs inside innocent words. */
const MIN_LENGTH_ANYWHERE = 8;

/** A shorter secret is also an innocent word or number, so it needs a label such as `password=`. */
const MIN_LENGTH_AS_WORD = 6;

/** Keeps the search for echoes linear, whatever a job holds. */
const MAX_SECRETS = 256;

const LABEL = /(?:pass(?:word|wd)?|pwd|secret|token|key|basic|bearer|auth\w*)[\s"'\\:=>]+$/i;
const WORD_CHARACTER = /[\p{L}\p{N}]/u;
const PLAIN_RUN = /[\w.-]{4,32}/;
const HTML_ENTITIES: Record<string, string> = {
  '&': '&amp;',
  '<': '&lt;',
  '>': '&gt;',
  '"': '&quot;',
};

/** Finds secrets, in the spellings that servers echo them in, and hides them. */
export class EchoFilter {
  readonly #secrets: readonly string[];
  /** A part of each secret that no escaping changes. Most texts have none, and cost no more. */
  readonly #clues: readonly string[];
  #spellings: string[] | undefined;

  constructor(secrets: readonly string[]) {
    this.#secrets = secrets.slice(0, MAX_SECRETS);
    this.#clues = this.#secrets.map((secret) => PLAIN_RUN.exec(secret)?.[0] ?? '');
  }

  /** False if no string in the JSON can hold a secret. */
  mayMatch(json: string): boolean {
    return this.#hasClue(json) || (this.#secrets.length > 0 && json.includes('\\u00'));
  }

  /** `label` is the name of the member or header that holds the text. */
  hide(text: string, label = ''): string {
    if (!this.#hasClue(text)) return text;
    let result = text;
    for (const secret of this.#spell()) {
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
    for (const secret of this.#spell()) {
      if (secret.length <= MIN_LENGTH_AS_WORD) break;
      const tail = whole.slice(-secret.length);
      const at = tail.indexOf(secret.slice(0, MIN_LENGTH_AS_WORD));
      if (at >= 0 && secret.startsWith(tail.slice(at))) {
        return whole.slice(0, at - tail.length) + HIDDEN;
      }
    }
    return whole;
  }

  #hasClue(text: string): boolean {
    return this.#clues.some((clue) => text.includes(clue));
  }

  /** Longest first, or hiding a secret would leave the rest of one that contains it. */
  #spell(): string[] {
    return (this.#spellings ??= [...new Set(this.#secrets.flatMap(spellingsOf))]
      .filter(Boolean)
      .sort((a, b) => b.length - a.length));
  }
}

function spellingsOf(secret: string): string[] {
  const escaped = JSON.stringify(secret).slice(1, -1);
  const ascii = escaped.replace(
    /[^ -~]/g,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
  const texts = [secret, escaped, escaped.replaceAll('/', '\\/')];
  // The trip through bytes mends a lone surrogate, on which encodeURIComponent throws.
  const percentEncoded = encodeURIComponent(Buffer.from(secret).toString());
  const html = secret.replace(/[&<>"]/g, (char) => HTML_ENTITIES[char]!);
  return [
    ...texts,
    ...["'", '&#39;', '&#039;', '&#x27;'].map((quote) => html.replaceAll("'", quote)),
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
