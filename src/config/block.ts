import { closest, distance } from 'fastest-levenshtein';
import { type Field, type InputOf, kindOf, type Scalar, type ValueOf } from './field.js';
import type { Place } from './place.js';

type Shape = Record<string, Field<unknown>>;
type Entry = [key: string, raw: unknown];

export type Block<S extends Shape> = Field<
  { [Key in keyof S]: ValueOf<S[Key]> },
  { [Key in keyof S]?: InputOf<S[Key]> }
>;

/** A block written in several parts, with dotted keys or in several YAML documents. */
export class Parts {
  constructor(readonly entries: Entry[]) {}
}

/** `x_delay`, `x-delay` and `xDelay` are one key. */
function plainSpelling(key: string): string {
  return key.replace(/[-_]/g, '').toLowerCase();
}

/** Known keys. `passOver` lists others to ignore, or is `others` for all but likely typos. */
export function block<S extends Shape>(shape: S, passOver: string[] | 'others' = []): Block<S> {
  const names = new Map(Object.keys(shape).map((name) => [plainSpelling(name), name]));
  const ignored = passOver === 'others' ? [] : passOver.map(plainSpelling);

  const nameOf = (key: string, place: Place): string | undefined => {
    const plain = plainSpelling(key);
    if (names.has(plain) || ignored.includes(plain)) return names.get(plain);
    const nearest = closest(plain, [...names.keys()]);
    if (passOver === 'others' && distance(plain, nearest) > 2) return undefined;
    // Without the space after its colon, a key runs on into its value.
    const shown = key.replace(/([:=\s]).+/s, '$1…');
    return place.at(shown).report(`unknown key; the nearest known key is ${names.get(nearest)}`);
  };

  return {
    read(raw, place) {
      const written = gather(entriesOf(raw, place).map(undot), place, nameOf);
      const values = Object.entries(shape).map(([name, field]) => [
        name,
        field.read(written.get(name), place.at(name)),
      ]);
      return Object.fromEntries(values) as ValueOf<Block<S>>;
    },
  };
}

/** Keys that the user chooses, such as origins. They are data: only `key` may change them. */
export function map<Value, Input>(
  key: Scalar<string, string>,
  value: Field<Value, Input>,
): Field<Map<string, Value>, Record<string, Input>> {
  return {
    read(raw, place) {
      const entries = entriesOf(raw, place);
      const names = new Map(entries.map(([text], i) => [text, key.read(text, place.at(i))]));
      const written = [...gather(entries, place, (text) => names.get(text))];
      return new Map(written.map(([name, each]) => [name, value.read(each, place.at(name))]));
    },
  };
}

export function entriesOf(raw: unknown, place: Place): Entry[] {
  if (raw instanceof Parts) return raw.entries;
  if (isBlock(raw)) return Object.entries(raw ?? {}).filter(([, each]) => each !== undefined);
  place.expected('a block of indented "key: value" lines', kindOf(raw));
  return [];
}

/** `server.port: 1` is `server: { port: 1 }`. */
export function undot([key, raw]: Entry): Entry {
  const dot = key.indexOf('.');
  return dot > 0 ? [key.slice(0, dot), new Parts([[key.slice(dot + 1), raw]])] : [key, raw];
}

/** What was written under each name. The parts of a block are joined; a value may come once. */
export function gather(
  entries: Entry[],
  place: Place,
  nameOf: (key: string, place: Place) => string | undefined,
): Map<string, unknown> {
  const written = new Map<string, unknown>();
  for (const [key, raw] of entries) {
    const name = nameOf(key, place);
    if (name === undefined) continue;
    const both = [written.get(name), raw];
    if (!written.has(name)) written.set(name, raw);
    else if (!both.every(isBlock)) place.at(name).report('is set twice; keep one');
    else written.set(name, new Parts(both.flatMap((part) => entriesOf(part, place))));
  }
  return written;
}

function isBlock(raw: unknown): boolean {
  return raw === undefined || (typeof raw === 'object' && !Array.isArray(raw));
}
