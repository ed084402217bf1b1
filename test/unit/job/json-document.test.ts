import fc from 'fast-check';
import { InvalidJobError } from '../../../src/job/job.js';
import { RawJson, jsonObject } from '../../../src/job/json-document.js';
import { encodeString } from '../../../src/job/json-scan.js';
import { documentOf, jsonTokens, seeded } from './fixtures.js';

test('members and items are the exact text of their part', () => {
  fc.assert(
    fc.property(jsonTokens, fc.constantFrom('', ' ', '\r\n\t'), (tokens, space) => {
      const json = tokens.join(space);
      const document = documentOf(`${space}{"a":0,"\\u0061":${space}[${json},${space}${json}]}\n`);
      const items = document.member('a').items();
      expect(items.map((item) => item.bytes.toString())).toEqual([json, json]);
      expect(items[1].compactText).toBe(tokens.join(''));
      expect(JSON.stringify(items[1].value)).toBe(JSON.stringify(JSON.parse(json)));
    }),
    seeded,
  );
});

test('a string is encoded as JSON.stringify does it, whichever code unit it holds', () => {
  const texts = Array.from({ length: 0x10000 }, (_, unit) => `a${String.fromCharCode(unit)}`);
  const differing = ['', '😀', ...texts].filter(
    (text) => encodeString(text) !== JSON.stringify(text),
  );
  expect(differing).toEqual([]);
});

test('only an object has members, and only an array has items', () => {
  expect(documentOf('{ }').members()).toEqual([]);
  expect(documentOf('{"a":1}').member('toString')).toBeUndefined();
  expect(documentOf('["a",1]').member('a')).toBeUndefined();
  expect(documentOf('{"a":1}').items()).toEqual([]);
});

test('a document that has shed its values makes equal new ones when asked', () => {
  const document = documentOf('\ufeff{"a":{"b":[1]},"c":null}');
  const before = document.member('a').value;
  document.shed();
  expect(document.member('a').value).not.toBe(before);
  expect(document.member('a').value).toEqual(before);
  expect(document.value).toEqual({ a: { b: [1] }, c: null });
});

test('damaged JSON is refused exactly when JSON.parse refuses it', () => {
  const damage = fc.constantFrom('', '"', '\\', '{', '}', ']', ',', 'x');
  fc.assert(
    fc.property(jsonTokens, fc.nat(), damage, (tokens, index, token) => {
      const text = tokens.with(index % tokens.length, token).join('');
      let expected;
      try {
        expected = JSON.parse(text);
      } catch {
        expect(() => documentOf(text)).toThrow(InvalidJobError);
        return;
      }
      expect(JSON.stringify(documentOf(text).value)).toBe(JSON.stringify(expected));
    }),
    seeded,
  );
});

test.each([
  ['', '(0 bytes) is empty'],
  ['{"url":', '(7 bytes) is not valid JSON: it ends too early, at position 7'],
  ['{"a":"x:,","b":hunter2}', 'unexpected character at position 15'],
  ['{"a":[1,]}', 'unexpected character at position 8; remove the comma'],
  ['{\n  // why\n}', 'position 4 (line 2, column 3); JSON has no comments'],
  ['{“a”:1}', 'position 1; JSON needs straight double quotes'],
  ['{"a":"hunter2",}', 'unexpected character at position 15'],
  ['{"a":1}\n{"a":2}', 'unexpected character at position 8'],
  [Buffer.from('\ufeff{"a":1}', 'utf16le'), 'UTF-16'],
  [Buffer.from('{"a":1}', 'utf16le').swap16(), 'UTF-16'],
  [Buffer.from('{"a":"é"}', 'latin1'), 'not valid UTF-8'],
])('%p is refused with its cause and is not quoted', (input, cause) => {
  expect(() => documentOf(input)).toThrow(cause);
  expect(() => documentOf(input)).not.toThrow('hunter2');
});

test('nesting is limited', () => {
  const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);
  expect(documentOf(nested(1000)).depth).toBe(1000);
  expect(() => documentOf(nested(100_000))).toThrow('nested more than 1000 levels');
});

test('jsonObject copies raw parts at any depth and leaves out undefined', () => {
  const json = jsonObject({
    a: undefined,
    b: { c: [new RawJson('1.10'), undefined], d: documentOf('\ufeff9007199254740993') },
    e: new RawJson(Buffer.from('"é"')),
    f: new Date(0),
  });
  expect(json.toString()).toBe(
    '{"b":{"c":[1.10,null],"d":9007199254740993},"e":"é","f":"1970-01-01T00:00:00.000Z"}',
  );
});
