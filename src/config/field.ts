import type { Place } from './place.js';
import { fillPlaceholders, PlaceholderError } from './placeholders.js';

/** Turns what a user wrote under one key into a value, and reports what is wrong with it. */
export interface Field<Value, Input = unknown> {
  read(raw: unknown, place: Place): Value;
  /** Never set: it carries the type that the key takes in `QueueProConfig`. */
  readonly input?: Input;
}

export type ValueOf<F extends Field<unknown>> = ReturnType<F['read']>;
export type InputOf<F extends Field<unknown>> = F['input'];

export interface Rule<Value> {
  /** Completes the words "expected …". */
  expected: string;
  /** Undefined refuses the text. */
  parse: (text: string) => Value | undefined;
  secret?: boolean;
}

/** A field of one value, which is undefined when absent or refused. */
export interface Scalar<Value, Input> extends Field<Value | undefined, Input>, Rule<Value> {
  /** The same field with a default. */
  or(fallback: Value): Field<Value, Input>;
}

const CURLY_QUOTED = /^[“”„‘’«].*[“”‘’»]$/s;

/** Credentials or a query in a URL, or a following line that was indented into this value. */
const MAY_HOLD_SECRET = /[@?=\n]|\/\/[^/:]*:(?!\d+(\/|$))|\s[\w-]+:|whsec_/;

export function scalar<Value, Input = string>(rule: Rule<Value>): Scalar<Value, Input> {
  const read = (raw: unknown, place: Place): Value | undefined => {
    const text = readText(raw, rule, place);
    return text ? parseText(text, rule, place) : undefined;
  };
  return {
    ...rule,
    read,
    or: (fallback) => ({ read: (raw, place) => read(raw, place) ?? fallback }),
  };
}

/** A list, one value, or values between commas, which is how an environment variable holds them. */
export function list<Value, Input>(
  item: Scalar<Value, Input>,
  separator = /,/,
): Field<Value[], Input | readonly Input[]> {
  const readItems = (raw: unknown, place: Place): Value[] =>
    (readText(raw, item, place) ?? '')
      .split(separator)
      .flatMap((text) => (text.trim() ? (parseText(text.trim(), item, place) ?? []) : []));
  return {
    read: (raw, place) =>
      Array.isArray(raw)
        ? raw.flatMap((each, index) => readItems(each, place.at(index)))
        : readItems(raw, place),
  };
}

/** Passes a field's value through a step that may check it and change its form. */
export function refine<Value, Input, Refined>(
  field: Field<Value, Input>,
  step: (value: Value, place: Place) => Refined,
): Field<Refined, Input> {
  return { read: (raw, place) => step(field.read(raw, place), place) };
}

export function kindOf(raw: unknown): string {
  if (Array.isArray(raw)) return 'a list';
  return typeof raw === 'object' ? 'a block of keys' : 'a single value';
}

function readText(raw: unknown, rule: Rule<unknown>, place: Place): string | undefined {
  if (raw === undefined || raw === null) return undefined;
  if (typeof raw === 'number' || typeof raw === 'boolean') return String(raw);
  if (typeof raw !== 'string') return place.expected(rule.expected, kindOf(raw));
  if (CURLY_QUOTED.test(raw)) return place.expected('straight quotes (")', 'curly ones');
  try {
    return fillPlaceholders(raw, place.env);
  } catch (error) {
    if (error instanceof PlaceholderError) return place.report(error.message);
    throw error;
  }
}

function parseText<Value>(text: string, rule: Rule<Value>, place: Place): Value | undefined {
  // Spaces may be part of a secret. The line break that ends a mounted file is not.
  const value = rule.parse(rule.secret ? text.replace(/\r?\n$/, '') : text.trim());
  if (value !== undefined) return value;
  const hidden = rule.secret || MAY_HOLD_SECRET.test(text);
  const shown = JSON.stringify(text.length > 80 ? `${text.slice(0, 80)}…` : text);
  return place.expected(
    rule.expected,
    hidden ? 'something else (hidden: it may be secret)' : shown,
  );
}
