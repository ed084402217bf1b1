import { randomUUID } from 'node:crypto';
import { fieldNamed, type Report } from './fields.js';
import type { Job } from './job.js';
import { objectText, type JsonDocument } from './json-document.js';

const MAX_ID_LENGTH = 255;

/** An id travels in a header, whose value loses any spaces at its ends. */
const ID = /^(?! )[\x20-\x7e]+(?<! )$/;

export function newJobId(): string {
  return randomUUID();
}

export function isJobId(text: string): boolean {
  return text.length <= MAX_ID_LENGTH && ID.test(text);
}

export function readJobId(field: JsonDocument | undefined, report: Report): string | undefined {
  if (!field) return undefined;
  const id = typeof field.value === 'number' ? field.text : field.value;
  if (typeof id === 'string' && isJobId(id)) return id;
  report(
    'job_id',
    `must be a number or up to ${MAX_ID_LENGTH} printable ASCII characters, with no space at either end`,
  );
  return undefined;
}

/** The job's bytes, with `newId` as its `job_id` if it has none. */
export function withJobId(
  { id: givenId, document }: Job,
  newId?: string,
): { id: string; bytes: Buffer } {
  if (givenId !== undefined) return { id: givenId, bytes: document.bytes };
  const id = newId ?? newJobId();
  const members = document.members();
  const others = members.filter(([name]) => fieldNamed(name) !== 'job_id');
  const text = others.length === members.length ? document.text.trimStart() : objectText(others);
  return { id, bytes: Buffer.from(`{"job_id":"${id}",${text.slice(1)}`) };
}
