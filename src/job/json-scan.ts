// JSON.parse rounds numbers and reorders keys, so parts of a document are cut from its text.
// These functions find the cuts. They end on any input, but only valid JSON gives them meaning.

export const QUOTE = 0x22;
export const COMMA = 0x2c;
export const OPEN_ARRAY = 0x5b;
export const CLOSE_ARRAY = 0x5d;
export const OPEN_OBJECT = 0x7b;
export const CLOSE_OBJECT = 0x7d;
const SPACE = 0x20;
const COLON = 0x3a;
const BACKSLASH = 0x5c;
const NEEDS_ESCAPE = /[^ !#-[\]-\ud7ff]/;

export interface Outline {
  /** Where the outermost value's own brackets, colons and commas are. */
  readonly cuts: readonly number[];
  readonly depth: number;
  /** Whether there is white space outside strings. */
  readonly spaced: boolean;
}

/** Scans the value at `start` to its closing bracket, or until it is deeper than `maxDepth`. */
export function outline(text: string, start = 0, maxDepth = Infinity): Outline {
  const cuts: number[] = [];
  let level = 0;
  let depth = 0;
  let spaced = false;
  for (let at = start; at < text.length && depth <= maxDepth; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) at = stringEnd(text, at) - 1;
    else if (code === COMMA || code === COLON) {
      if (level === 1) cuts.push(at);
    } else if (code === OPEN_OBJECT || code === OPEN_ARRAY) {
      if (++level > depth) depth = level;
      if (level === 1) cuts.push(at);
    } else if (code === CLOSE_OBJECT || code === CLOSE_ARRAY) {
      if (--level > 0) continue;
      cuts.push(at);
      break;
    } else if (code <= SPACE) spaced = true;
  }
  return { cuts, depth, spaced };
}

/** The index after the closing quote of the string that opens at `start`. */
export function stringEnd(text: string, start: number): number {
  for (let at = text.indexOf('"', start + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let before = at - 1;
    while (text.charCodeAt(before) === BACKSLASH) before--;
    if ((at - before) % 2 === 1) return at + 1;
  }
  return text.length;
}

/** The index after the value that begins at `start` of compact JSON. */
export function valueEnd(text: string, start: number): number {
  let code = text.charCodeAt(start);
  if (code === QUOTE) return stringEnd(text, start);
  if (code === OPEN_OBJECT || code === OPEN_ARRAY) return outline(text, start).cuts.at(-1)! + 1;
  let at = start;
  while (at < text.length && code !== COMMA && code !== CLOSE_OBJECT && code !== CLOSE_ARRAY) {
    code = text.charCodeAt(++at);
  }
  return at;
}

export function decodeString(literal: string): string {
  return literal.includes('\\') ? (JSON.parse(literal) as string) : literal.slice(1, -1);
}

/** What JSON.stringify gives, which is several times slower where nothing needs an escape. */
export function encodeString(text: string): string {
  return NEEDS_ESCAPE.test(text) ? JSON.stringify(text) : `"${text}"`;
}

export function withoutSpace(text: string): string {
  const kept: string[] = [];
  let from = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) at = stringEnd(text, at) - 1;
    else if (code <= SPACE) {
      if (at > from) kept.push(text.slice(from, at));
      from = at + 1;
    }
  }
  return kept.join('') + text.slice(from);
}
