import { isUtf8 } from 'node:buffer';
import { InvalidJobError } from './job.js';
import { stringEnd } from './json-scan.js';

const VALUE_START = /["{[\d-]|true|false|null/y;

export function unreadable(bytes: Buffer, cause: string): InvalidJobError {
  return new InvalidJobError(`the message (${bytes.length} bytes) ${cause}`);
}

export function checkEncoding(bytes: Buffer): void {
  const isWide = bytes[0] === 0 || bytes[1] === 0 || bytes[0] === 0xff || bytes[0] === 0xfe;
  if (isWide) throw unreadable(bytes, 'looks like UTF-16 or binary data; send JSON as UTF-8');
  if (!isUtf8(bytes)) throw unreadable(bytes, 'is not valid UTF-8; send JSON as UTF-8');
}

/** Stands in for the error of JSON.parse, which quotes its input. */
export function syntaxError(bytes: Buffer, text: string, error: Error): InvalidJobError {
  if (text.trim() === '') return unreadable(bytes, 'is empty; expected JSON');
  const stated = / at position (\d+)(?: \(line \d+ column \d+\))?$/.exec(error.message);
  const position = stated ? Number(stated[1]) : firstMissingValue(text);
  const fault = position < text.length ? 'unexpected character' : 'it ends too early,';
  return unreadable(
    bytes,
    `is not valid JSON: ${fault} at position ${position}${hint(text, position)}`,
  );
}

/** What an editor would show, and the slips of a file that was typed by hand. */
function hint(text: string, position: number): string {
  const before = text.slice(0, position);
  const lineStart = before.lastIndexOf('\n') + 1;
  const line = (before.match(/\n/g)?.length ?? 0) + 1;
  const place = line > 1 ? ` (line ${line}, column ${position - lineStart + 1})` : '';
  const char = text.charAt(position);
  if (/[/#]/.test(char)) return `${place}; JSON has no comments`;
  if (/['“”‘’]/.test(char)) return `${place}; JSON needs straight double quotes`;
  const hasTrailingComma = /[\]}]/.test(char) && before.trimEnd().endsWith(',');
  return hasTrailingComma ? `${place}; remove the comma before it` : place;
}

/** V8 states no position when a value is due and something else comes. */
function firstMissingValue(text: string): number {
  let previous = ':';
  for (let at = 0; at < text.length; at++) {
    const char = text.charAt(at);
    if (' \t\r\n'.includes(char)) continue;
    const isValueDue = previous === ':' || previous === ',' || (previous === '[' && char !== ']');
    VALUE_START.lastIndex = at;
    if (isValueDue && !VALUE_START.test(text)) return at;
    if (char === '"') at = stringEnd(text, at) - 1;
    previous = char;
  }
  return text.length;
}
