import { checkEncoding, syntaxError, unreadable } from './json-errors.js';
import { decodeString, outline, withoutSpace, type Outline } from './json-scan.js';

/** How deep a job or a response may nest. */
export const MAX_DEPTH = 1000;

/** Leaves room for the envelopes, results and callbacks that wrap a job or a response. */
const MAX_WRAPPED_DEPTH = MAX_DEPTH + 24;

/** Valid JSON that `jsonObject` copies as it stands. */
export class RawJson {
  #text: string | undefined;
  #bytes: Buffer | undefined;

  constructor(json: string | Buffer, bytes?: Buffer) {
    this.#text = typeof json === 'string' ? json : undefined;
    this.#bytes = typeof json === 'string' ? bytes : json;
  }

  get text(): string {
    return (this.#text ??= this.bytes.toString());
  }

  get bytes(): Buffer {
    return (this.#bytes ??= Buffer.from(this.text));
  }
}

export type Member = readonly [name: string, document: JsonDocument];

/** A JSON value together with its text, which keeps digits, key order and repeated keys. */
export class JsonDocument extends RawJson {
  #value: unknown;
  #outline: Outline | undefined;
  #members: Member[] | undefined;

  private constructor(
    value: unknown,
    text: string,
    private readonly spaced: boolean,
    bytes?: Buffer,
  ) {
    super(text, bytes);
    this.#value = value;
  }

  /** Throws InvalidJobError. `bytes` stays as it came; `text` loses a byte-order mark. */
  static parse(bytes: Buffer): JsonDocument {
    checkEncoding(bytes);
    const hasBom = bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf;
    const text = bytes.toString('utf8', hasBom ? 3 : 0);
    const scanned = outline(text, 0, MAX_WRAPPED_DEPTH);
    if (scanned.depth > MAX_WRAPPED_DEPTH) {
      throw unreadable(bytes, `is nested more than ${MAX_DEPTH} levels deep`);
    }
    let value: unknown;
    try {
      value = JSON.parse(text);
    } catch (error) {
      throw syntaxError(bytes, text, error as Error);
    }
    const document = new JsonDocument(value, text, scanned.spaced, bytes);
    document.#outline = scanned;
    return document;
  }

  get value(): unknown {
    return (this.#value ??= JSON.parse(this.text) as unknown);
  }

  /** Frees the parsed objects, which take many times their text's memory, until they are asked for. */
  shed(): void {
    if (typeof this.#value === 'object') this.#value = undefined;
    for (const [, member] of this.#members ?? []) member.shed();
  }

  get depth(): number {
    return this.#scan().depth;
  }

  /** The text without white space between its tokens. */
  get compactText(): string {
    return this.spaced ? withoutSpace(this.text) : this.text.trimEnd();
  }

  /** The last member of that name, as in JSON.parse. */
  member(name: string): JsonDocument | undefined {
    return this.members().findLast((member) => member[0] === name)?.[1];
  }

  /** An object's members in their order, repeats included. Other values have none. */
  members(): readonly Member[] {
    return (this.#members ??= isObject(this.value) ? this.#cutMembers(this.value) : []);
  }

  /** An array's items. Other values have none. */
  items(): JsonDocument[] {
    if (!Array.isArray(this.value)) return [];
    return this.value.map((item, index) => new JsonDocument(item, this.#part(index), this.spaced));
  }

  #cutMembers(object: Record<string, unknown>): Member[] {
    const count = Math.floor((this.#scan().cuts.length - 1) / 2);
    const hasRepeats = count !== Object.keys(object).length;
    const members: Member[] = [];
    for (let index = 0; index < count; index++) {
      const name = decodeString(this.#part(2 * index));
      const text = this.#part(2 * index + 1);
      const value: unknown = hasRepeats ? JSON.parse(text) : object[name];
      members.push([name, new JsonDocument(value, text, this.spaced)]);
    }
    return members;
  }

  #part(index: number): string {
    const { cuts } = this.#scan();
    const part = this.text.slice(cuts[index]! + 1, cuts[index + 1]);
    return this.spaced ? part.trim() : part;
  }

  #scan(): Outline {
    return (this.#outline ??= outline(this.text));
  }
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Like JSON.stringify, but a RawJson or JsonDocument at any depth is copied as it stands. */
export function jsonObject(members: object): Buffer {
  return Buffer.from(jsonText(members));
}

export function jsonText(value: unknown): string {
  if (value instanceof RawJson) return value.text;
  if (!holdsRawJson(value)) return JSON.stringify(value) ?? 'null';
  if (Array.isArray(value)) return `[${value.map(jsonText).join(',')}]`;
  const members = Object.entries(value as object)
    .filter(([, member]) => member !== undefined)
    .map(([name, member]) => `${JSON.stringify(name)}:${jsonText(member)}`);
  return `{${members.join(',')}}`;
}

function holdsRawJson(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (typeof (value as { toJSON?: unknown }).toJSON === 'function') return false;
  return value instanceof RawJson || Object.values(value).some(holdsRawJson);
}

/** The members as one compact object. */
export function objectText(members: readonly Member[]): string {
  const texts = members.map(([name, value]) => `${JSON.stringify(name)}:${value.compactText}`);
  return `{${texts.join(',')}}`;
}
