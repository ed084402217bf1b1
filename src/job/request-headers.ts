import { kindOf, type Report } from './fields.js';
import { isObject, type JsonDocument } from './json-document.js';

const MAX_HEADERS = 100;
const MAX_HEADER_BYTES = 64 * 1024;
const NAME = /^[\w!#$%&'*+.^`|~-]{1,256}$/;
const FORBIDDEN_IN_VALUE = /[^\t\x20-\x7e\x80-\xff]/;

/** These describe a connection, not a job. They come along when headers are copied, so are ignored. */
const CONNECTION_HEADERS = new Set([
  'connection',
  'content-length',
  'expect',
  'keep-alive',
  'proxy-connection',
  'te',
  'trailer',
  'transfer-encoding',
  'upgrade',
]);

/** The `headers` field with lower-case names, for a call to `url`. */
export function readHeaders(field: JsonDocument, url: URL, report: Report): Record<string, string> {
  const headers: Record<string, string> = {};
  if (!isObject(field.value)) {
    report('headers', `must be an object of names and values, got ${kindOf(field.value)}`);
    return headers;
  }
  if (field.text.length > MAX_HEADER_BYTES || field.members().length > MAX_HEADERS) {
    report('headers', `must be at most ${MAX_HEADERS} headers and ${MAX_HEADER_BYTES / 1024} KiB`);
    return headers;
  }
  for (const [index, [spelling, member]] of field.members().entries()) {
    const name = spelling.toLowerCase();
    if (!NAME.test(spelling) || name === '__proto__') {
      report('headers', `has a name that HTTP does not allow (number ${index + 1})`);
    } else if (member.value !== null && !CONNECTION_HEADERS.has(name)) {
      const value = valueOf(member, name);
      const problem = problemOf(name, value, headers, url);
      if (problem) report(`headers.${name}`, problem);
      else if (name !== 'host' && value !== undefined) headers[name] = value.trim();
    }
  }
  return headers;
}

/** Go and .NET write every header as a list. */
function valueOf(member: JsonDocument, name: string): string | undefined {
  const parts = (Array.isArray(member.value) ? member.items() : [member]).map(scalarText);
  return parts.includes(undefined) ? undefined : parts.join(name === 'cookie' ? '; ' : ', ');
}

/** A string's value, or a number or boolean as it was written. */
export function scalarText({ value, text }: JsonDocument): string | undefined {
  if (typeof value === 'string') return value;
  return typeof value === 'object' ? undefined : text;
}

function problemOf(
  name: string,
  value: string | undefined,
  earlier: Record<string, string>,
  url: URL,
): string | undefined {
  if (value === undefined) return 'must be a string, a number or a list of them';
  if (/[\r\n]/.test(value)) return 'must not contain a line break';
  if (FORBIDDEN_IN_VALUE.test(value)) {
    return 'must be printable Latin-1 text; percent-encode other characters';
  }
  if (Object.hasOwn(earlier, name) && earlier[name] !== value.trim()) {
    return 'is given twice with different values; use a list';
  }
  // Another Host would lead past the origins that credentials and limits are bound to.
  if (name === 'host' && value.trim().toLowerCase() !== url.host) {
    return 'must be the host of the url; leave it out';
  }
  return undefined;
}
