import { TextDecoder } from 'node:util';
import { MAX_DEPTH, RawJson } from './json-document.js';
import { outline, withoutSpace } from './json-scan.js';
import { charsetOf, isJsonType, isTextType } from './media-type.js';

const UTF8 = new TextDecoder();
const COMPRESSION = /gzip|deflate|\bbr\b|zstd|compress/i;

/** What a target answered. */
export class CallResponse {
  #text: string | undefined;

  constructor(
    readonly status: number,
    /** Lower-case names. */
    readonly headers: Record<string, string>,
    readonly body: Buffer,
    /** Whether the body was cut at `max_response_size`. */
    readonly truncated: boolean,
    /** That of the request: the answer to a HEAD has no body. */
    readonly method?: string,
  ) {}

  /** The body in its declared charset, or else UTF-8. */
  get text(): string {
    return (this.#text ??= decode(this.body, this.#contentType));
  }

  /** Whether a result carries the body as base64. */
  get isBinary(): boolean {
    // The transport removes this header when it has decompressed the body.
    const isCompressed = COMPRESSION.test(this.headers['content-encoding'] ?? '');
    if (isCompressed && this.body.length > 0) return true;
    return this.#contentType !== '' && !isTextType(this.#contentType);
  }

  /** Throws if the body is not JSON. */
  json<T = unknown>(): T {
    try {
      return JSON.parse(this.text) as T;
    } catch {
      // The error of JSON.parse quotes the body, which may echo a secret.
      throw new SyntaxError(`the response body (${this.body.length} bytes) is not valid JSON`);
    }
  }

  clone(): CallResponse {
    const { status, headers, body, truncated, method } = this;
    return new CallResponse(status, { ...headers }, Buffer.from(body), truncated, method);
  }

  /** The body as compact JSON: its own value, its text or its base64. Nothing in it is hidden. */
  bodyJson(): RawJson {
    if (this.isBinary) return new RawJson(`"${this.body.toString('base64')}"`);
    const isJson = isJsonType(this.#contentType) && !this.truncated;
    return new RawJson((isJson && compactIfValid(this.text)) || JSON.stringify(this.text));
  }

  get #contentType(): string {
    return this.headers['content-type'] ?? '';
  }
}

function compactIfValid(text: string): string | undefined {
  const { depth, spaced } = outline(text, 0, MAX_DEPTH);
  if (depth > MAX_DEPTH) return undefined;
  try {
    JSON.parse(text);
  } catch {
    return undefined;
  }
  return spaced ? withoutSpace(text) : text.trimEnd();
}

function decode(body: Buffer, contentType: string): string {
  const charset = charsetOf(contentType)?.toLowerCase() ?? 'utf-8';
  if (charset === 'utf-8') return UTF8.decode(body);
  try {
    // Without `stream`, some versions of Node take windows-1252 for Latin-1.
    return new TextDecoder(charset).decode(body, { stream: true });
  } catch {
    // A charset that nobody knows must not fail a call that worked.
    return UTF8.decode(body);
  }
}
