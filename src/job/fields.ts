import type { JsonDocument } from './json-document.js';

const CALL_FIELDS = ['url', 'method', 'body', 'authentication', 'headers', 'credential'] as const;

const JOB_FIELDS = [
  ...CALL_FIELDS,
  'job_id',
  'callback_data',
  'failure_callback',
  'timeout',
  'max_tries',
  'retry_delay',
  'delay',
  'not_before',
] as const;

export type FieldName = (typeof JOB_FIELDS)[number];

/** A field that is written but absent (`null`, `""`, `[]`) has a key here and no value. */
export type Fields = Map<FieldName, JsonDocument | undefined>;

/** Takes a field, or a path from one, and what is wrong with it. */
export type Report = (field: string, problem: string) => void;

const FIELD_BY_SPELLING = new Map<string, FieldName>(
  JOB_FIELDS.flatMap((field) => [
    [field, field],
    [field.replace('_', ''), field],
    [field.replace('_', '-'), field],
  ]),
);

/** The field that a member's name stands for: `URL` is `url`, `callbackData` is `callback_data`. */
export function fieldNamed(name: string): FieldName | undefined {
  return FIELD_BY_SPELLING.get(name) ?? FIELD_BY_SPELLING.get(name.toLowerCase());
}

export function isAbsent(value: unknown): boolean {
  return value === null || value === '' || (Array.isArray(value) && value.length === 0);
}

export function readFields(document: JsonDocument, report?: Report): Fields {
  const fields: Fields = new Map();
  for (const [name, member] of document.members()) {
    const field = fieldNamed(name);
    if (!field) continue;
    const given = field !== 'body' && isAbsent(member.value) ? undefined : member;
    const earlier = fields.get(field);
    if (earlier && given && earlier.text !== given.text) {
      report?.(field, 'is given twice with different values; keep one');
    }
    fields.set(field, given ?? earlier);
  }
  return fields;
}

/** Describes a value without quoting it, since it may be secret. */
export function kindOf(value: unknown): string {
  if (value === null) return 'null';
  if (Array.isArray(value)) return 'an array';
  return typeof value === 'object' ? 'an object' : `a ${typeof value}`;
}
