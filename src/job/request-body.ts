import { isAbsent, kindOf, type Report } from './fields.js';
import type { Method } from './job.js';
import { isObject, objectText, type JsonDocument, type Member } from './json-document.js';
import { isFormType, isJsonType } from './media-type.js';
import { scalarText } from './request-headers.js';

const MAX_FORM_DEPTH = 16;

/** Nested names are repeated for each value, so a small job could spell an enormous form. */
const MAX_FORM_LENGTH = 32 * 1024 * 1024;

export function expectsBody(method: Method): boolean {
  return method !== 'GET' && method !== 'HEAD';
}

/** `kept` is what remains of an object whose `authentication` became the credential. */
export function encodeBody(
  body: JsonDocument,
  kept: readonly Member[] | undefined,
  method: Method,
  contentType: string,
  report: Report,
): Buffer | undefined {
  const { value } = body;
  if (!expectsBody(method)) {
    // Producers with a fixed set of fields write an empty body for a GET.
    const isEmpty = isObject(value) ? (kept ?? body.members()).length === 0 : isAbsent(value);
    if (isEmpty) return undefined;
  }
  if (isJsonType(contentType)) return Buffer.from(kept ? objectText(kept) : body.compactText);
  const text = isAbsent(value) ? '' : scalarText(body);
  if (text !== undefined) return Buffer.from(text);
  if (!isFormType(contentType) || !isObject(value)) {
    const expected = isFormType(contentType) ? 'an object or a string' : 'a string';
    report('body', `must be ${expected} under this content-type, got ${kindOf(value)}`);
    return undefined;
  }
  const form = body.depth > MAX_FORM_DEPTH ? undefined : encodeForm(kept ?? body.members());
  if (form !== undefined) return Buffer.from(form);
  report('body', `as a form must be at most ${MAX_FORM_DEPTH} levels deep and 32 MiB`);
  return undefined;
}

function encodeForm(members: readonly Member[]): string | undefined {
  const form = new URLSearchParams();
  let length = 0;

  function append(name: string, member: JsonDocument): void {
    const text = member.value === null ? '' : scalarText(member);
    length += name.length + (text?.length ?? 0);
    if (length > MAX_FORM_LENGTH) return;
    if (text !== undefined) return form.append(name, text);
    for (const [key, child] of member.members()) append(`${name}[${key}]`, child);
    for (const [index, item] of member.items().entries()) {
      const isNested = typeof item.value === 'object' && item.value !== null;
      append(isNested ? `${name}[${index}]` : name, item);
    }
  }

  for (const [name, member] of members) append(name, member);
  return length > MAX_FORM_LENGTH ? undefined : form.toString();
}
