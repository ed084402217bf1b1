import fc from 'fast-check';
import * as redact from '../../../src/job/redact.js';
import { base64, bytesOf, jobOf, jsonTokens, seeded, url } from './fixtures.js';

const { isSecretHeader, scrub, secretsOf, showCall, showUrl } = redact;
const showJob = (job) => redact.showJob(bytesOf(job));

test('a call is shown without its query values', () => {
  const { call } = jobOf({ url: 'https://u:p@a.example/x?key=1&bare&YQ==' });
  expect(showCall(call)).toBe('https://a.example/x?key=[hidden]&[hidden]&[hidden]');
});

test.each([
  ['amqp://guest:guest@mq:5672/%2f', 'amqp://[hidden]@mq:5672/%2f'],
  ['amqp://u:12/34@mq', 'amqp://[hidden]@mq'],
  ['postgres://db/x?user=a@b&password=c', 'postgres://db/x?user=[hidden]&password=[hidden]'],
  ['http://a.example:8080/users/a@b#token', 'http://a.example:8080/users/a@b#[hidden]'],
  ['u:p@a.example/x', '[hidden]@a.example/x'],
  ['/login?next=a@b', '/login?next=[hidden]'],
  ['embedded', 'embedded'],
])('%s is shown as %s', (given, shown) => {
  expect(showUrl(given)).toBe(shown);
});

test('no password in a URL is shown, even one that breaks the URL', () => {
  const middles = fc.string({ unit: fc.constantFrom(...'a1/?#@:%&='), maxLength: 5 });
  fc.assert(
    fc.property(fc.constantFrom('amqp', 'https'), middles, (scheme, middle) => {
      const given = `${scheme}://svc:Zq9${middle}Xw7@host.example/path?key=Kv5`;
      const shown = [showUrl(given), scrub(`to ${given} failed`, []), showJob({ url: given }).url];
      expect(shown.join()).not.toMatch(/Zq9|Xw7|Kv5/);
    }),
    seeded,
  );
});

test('scrub hides secrets and URL parts, and leaves the sentence', () => {
  const { call } = jobOf({ url, authentication: 'svc:hunter2' });
  const text = `hunter2 (${base64('svc:hunter2')}) refused? See /in?t=1 or https://u:p@b.example/?t=2`;
  expect(scrub(text, secretsOf(call))).toBe(
    '[hidden] ([hidden]) refused? See /in?t=[hidden] or https://[hidden]@b.example/?t=[hidden]',
  );
  expect(scrub('a 401 after 1 try', ['a', '1', ''])).toBe('a 401 after 1 try');
});

test.each([
  ['.NET', 'Tr0ub\\u002B4\\u0026\\u00E9\\u0027x'],
  ['Go', "Tr0ub+4\\u0026é'x"],
  ['HTML', 'Tr0ub+4&amp;é&#39;x'],
])('scrub finds a secret as %s escapes it', (_who, echo) => {
  expect(scrub(`got ${echo}.`, ["Tr0ub+4&é'x"])).toBe('got [hidden].');
});

test('scrub finds a secret that holds what looks like an escape', () => {
  expect(scrub('got Tr0ub\\u0041dor.', ['Tr0ub\\u0041dor'])).toBe('got [hidden].');
});

test('secret headers are told from others by name', () => {
  const secret = ['Authorization', 'set-cookie', 'X-API-Key', 'apikey', 'X-Auth-Token', 'x-secret'];
  const plain = ['content-type', 'idempotency-key', 'www-authenticate', 'x-author', 'x-monkey'];
  expect([...secret, ...plain].filter(isSecretHeader)).toEqual(secret);
});

test('a job is shown with its shape and without its secrets', () => {
  const job = {
    url: `${url}?key=1`,
    authentication: 'svc:hunter2-long',
    headers: { 'X-Api-Key': 'k', Accept: 'a/b' },
    body: { plan: 'gold', note: 'it is hunter2-long', password: 'p' },
  };
  expect(showJob(job)).toEqual({
    url: `${url}?key=[hidden]`,
    authentication: '[hidden]',
    headers: { 'X-Api-Key': '[hidden]', Accept: 'a/b' },
    body: { plan: 'gold', note: 'it is [hidden]', password: '[hidden]' },
  });
});

test('secrets are hidden inside any envelopes, and in jobs that are invalid', () => {
  const jobs = fc.constantFrom(
    { Authentication: { user: 'u', pass: 'Zq9' } },
    { URL: 'ftp://u:Zq9@a.example' },
    { headers: { Cookie: ['Zq9'] } },
    { headers: ['Authorization: Bearer Zq9'] },
    { headers: [{ name: 'Authorization', value: 'Zq9' }] },
    { body: 'user=u&password=Zq9' },
    { body: 'user[password]=Zq9' },
    { credential: 'u:Zq9' },
  );
  const wrappers = fc.constantFrom(
    (job) => ({ pattern: 'x', data: job }),
    (job) => [1, job],
    (job) => JSON.stringify(job),
  );
  fc.assert(
    fc.property(jobs, fc.array(wrappers, { maxLength: 5 }), (job, wraps) => {
      const message = JSON.stringify(wraps.reduce((inner, wrap) => wrap(inner), job));
      expect(JSON.stringify(showJob(message))).not.toContain('Zq9');
    }),
    seeded,
  );
});

test('any JSON can be shown', () => {
  fc.assert(
    fc.property(jsonTokens, (tokens) => {
      expect(showJob(`{"a":${tokens.join(' ')},"b":1}`)).toHaveProperty('b', 1);
    }),
    seeded,
  );
});

test('a number is never shown with other digits', () => {
  expect(showJob('[9007199254740993,1e999,1.5,1700000000000000]')).toEqual([
    '9007199254740993',
    '1e999',
    1.5,
    1700000000000000,
  ]);
});

test('a message that does not parse is shown as its size and the position', () => {
  expect(showJob('{"authentication":u:p}')).toEqual({
    size: 22,
    error: 'the message (22 bytes) is not valid JSON: unexpected character at position 18',
  });
});
