import fc from 'fast-check';
import { withJobId } from '../../../src/job/job-id.js';
import { InvalidJobError } from '../../../src/job/job.js';
import { checkJobSize } from '../../../src/job/parse-job.js';
import { base64, jobOf, jsonTokens, rules, seeded, url } from './fixtures.js';

const callOf = (fields) => jobOf({ url, ...fields }).call;
const form = { 'Content-Type': 'application/x-www-form-urlencoded' };

test('a job becomes a request', () => {
  expect(callOf({ body: { name: 'සිංහල 🙂' }, authentication: 'svc:a:b:c' })).toEqual({
    origin: 'https://partner.example',
    path: '/members',
    method: 'POST',
    headers: { authorization: `Basic ${base64('svc:a:b:c')}`, 'content-type': 'application/json' },
    body: Buffer.from('{"name":"සිංහල 🙂"}'),
    credential: undefined,
  });
});

test('a body keeps its digits, key order and repeated keys, however it was indented', () => {
  fc.assert(
    fc.property(jsonTokens, fc.constantFrom('', ' ', '\r\n  '), (tokens, space) => {
      const job = jobOf(`\ufeff{"body":${space}${tokens.join(space)}${space},"url":"${url}"}`);
      expect(job.call.body.toString()).toBe(tokens.join(''));
    }),
    seeded,
  );
});

test('any value in any field gives a job or an InvalidJobError', () => {
  const name = fc.constantFrom(
    ...'url method body authentication headers credential job_id callback_data'.split(' '),
    ...'failure_callback timeout max_tries retry_delay delay not_before __proto__'.split(' '),
  );
  fc.assert(
    fc.property(fc.array(fc.tuple(name, jsonTokens), { maxLength: 3 }), (members) => {
      const json = members.map(([key, tokens]) => `,"${key}":${tokens.join('')}`).join('');
      let job;
      try {
        job = jobOf(`{"url":"${url}"${json}}`);
      } catch (error) {
        expect(error).toBeInstanceOf(InvalidJobError);
        return;
      }
      expect(job.call.origin).toBe('https://partner.example');
    }),
    seeded,
  );
});

test.each([
  ['PHP', { url, method: '', headers: [], authentication: '', callback_data: [], max_tries: '3' }],
  ['Java', { url, method: null, jobId: null, callbackData: { url: null }, maxTries: 3 }],
  ['.NET', { Url: ` ${url}\n`, url: null, Method: 'Post', MaxTries: 3, FailureCallback: null }],
])('a job as %s writes it means the same as the clean one', (_producer, fields) => {
  expect({ ...jobOf(fields), document: 0 }).toEqual({
    ...jobOf({ url, max_tries: 3 }),
    document: 0,
  });
});

test('a __proto__ member supplies no fields', () => {
  expect(() => jobOf(`{"__proto__":{"url":"${url}"}}`)).toThrow('url is required');
});

test('a URL is sent in ASCII, without its fragment', () => {
  expect(callOf({ url: 'HTTP://Bücher.example:80/é x?q=ü#top' })).toMatchObject({
    origin: 'http://xn--bcher-kva.example',
    path: '/%C3%A9%20x?q=%C3%BC',
  });
});

test.each([
  [{ authentication: 'svc:' }, 'svc:'],
  [{ authentication: 'jürgen:pä ss' }, 'jürgen:pä ss'],
  [{ url: 'https://a%40b:p%2Fä100%@partner.example' }, 'a@b:p/ä100%'],
  [{ url: 'https://key@partner.example' }, 'key:'],
  [{ url: 'https://a:b@partner.example', authentication: 'c:d' }, 'c:d'],
])('%j authenticates as %s', (fields, pair) => {
  expect(callOf(fields).headers.authorization).toBe(`Basic ${base64(pair)}`);
});

test('body.authentication is the credential only if the job has no such key', () => {
  const body = { authentication: 'u:p', n: 1 };
  expect(callOf({ body }).headers.authorization).toBe(`Basic ${base64('u:p')}`);
  expect(callOf({ body }).body.toString()).toBe('{"n":1}');
  for (const fields of [{ body, authentication: null }, { body: { authentication: 'sms' } }]) {
    expect(callOf(fields).headers.authorization).toBeUndefined();
    expect(callOf(fields).body.toString()).toBe(JSON.stringify(fields.body));
  }
});

test('headers take numbers and lists, and those of the connection are ignored', () => {
  const headers =
    '{"X-Id":9007199254740993,"Accept":["a/b","c/d"],"X-No":null,"Content-Length":3,' +
    '"Transfer-Encoding":"chunked","Connection":"close","Host":"partner.example"}';
  expect(jobOf(`{"url":"${url}","headers":${headers}}`).call.headers).toEqual({
    'x-id': '9007199254740993',
    accept: 'a/b, c/d',
  });
});

test.each([
  [{ body: 'hi' }, '"hi"'],
  [{ body: null }, 'null'],
  [{ body: [] }, '[]'],
  [{}, undefined],
  [{ method: 'GET', body: {} }, undefined],
  [{ method: 'GET', body: null }, undefined],
  [{ method: 'GET', body: { authentication: 'u:p' } }, undefined],
  [{ method: 'GET', body: { q: 1 } }, '{"q":1}'],
  [{ headers: { 'content-type': 'application/vnd.api+json' }, body: { a: 1 } }, '{"a":1}'],
  [{ headers: { 'content-type': 'text/xml' }, body: '<a b="é"/>\n' }, '<a b="é"/>\n'],
  [{ headers: form, body: 'a=1' }, 'a=1'],
  [{ headers: form, body: { a: 'x &é', b: [1, 2], c: null } }, 'a=x+%26%C3%A9&b=1&b=2&c='],
  [{ headers: form, body: { a: [{ b: true }] } }, 'a%5B0%5D%5Bb%5D=true'],
])('%j sends the body %p', (fields, sent) => {
  expect(callOf(fields).body?.toString()).toBe(sent);
});

test('a form that would be enormous is refused', () => {
  const body = { ['k'.repeat(100_000)]: Array(1000).fill(1) };
  expect(() => callOf({ headers: form, body })).toThrow('body as a form must be at most');
});

test('a job sets its own retry rules and schedule', () => {
  const fields = { timeout: '5s', max_tries: 2, retry_delay: '1m', delay: '365d' };
  expect(jobOf({ url, ...fields })).toMatchObject({
    overrides: { timeoutMs: 5000, maxTries: 2, retryDelayMs: 60_000 },
    delayMs: 365 * 86_400_000,
  });
});

test.each([
  ['2020-01-31T09:00:00Z', '2020-01-31T09:00:00.000Z'],
  ['2020-01-31T09:00+05:30', '2020-01-31T03:30:00.000Z'],
  ['2020-01-31T09:00:00-0100', '2020-01-31T10:00:00.000Z'],
  ['2020-01-31 09:00:00.1230001+00', '2020-01-31T09:00:00.124Z'],
])('not_before %s is %s', (text, time) => {
  expect(jobOf({ url, not_before: text }).notBeforeMs).toBe(Date.parse(time));
});

test.each([
  [{ url: undefined }, 'url is required'],
  [{ url: 'file:///notes.txt' }, 'url must begin with http'],
  [{ url: 'https://u:hunter2/x@partner.example' }, 'url is not a valid URL'],
  [{ url: `${url}\n/x` }, 'url must not contain a line break'],
  [{ URL: `${url}/other` }, 'url is given twice'],
  [{ method: 'TRACE' }, 'method must be one of'],
  [{ authentication: 'hunter2' }, 'authentication must be "user:password"'],
  [{ headers: { 'X-A': 'hunter2\r\nb: c' } }, 'headers.x-a must not contain a line break'],
  [{ headers: { 'X-A': '🙂' } }, 'headers.x-a must be printable'],
  [{ headers: { 'Authorization: hunter2': '' } }, 'headers has a name'],
  [{ headers: { a: '1', A: '2' } }, 'headers.a is given twice'],
  [{ headers: { host: 'other.example' } }, 'headers.host must be the host of the url'],
  [{ headers: ['a: b'] }, 'headers must be an object'],
  [{ headers: { a: 'x'.repeat(100_000) } }, 'headers must be at most'],
  [{ headers: { 'content-type': 'text/plain' }, body: {} }, 'body must be a string'],
  [{ credential: 'hunter2' }, 'credential must be the name of an entry'],
  [{ url: 'http://partner.example', credential: 'partner' }, 'may not be sent to http://partner'],
  [{ callback_data: { url: 'https://b.example', credential: 'partner' } }, 'callback_data.cred'],
  [{ callback_data: url }, 'callback_data must be an object'],
  [{ failure_callback: { method: 'POST' } }, 'failure_callback.url is required'],
  [{ job_id: 'a\nb' }, 'job_id must be'],
  [{ job_id: 'x'.repeat(256) }, 'job_id must be'],
  [{ timeout: 30 }, 'timeout must be a duration with its unit'],
  [{ timeout: '2m' }, 'timeout must be from 1ms to 1m, got 2m'],
  [{ max_tries: 11 }, 'max_tries must be a whole number from 1 to 10'],
  [{ max_tries: 1.5 }, 'max_tries must be'],
  [{ retry_delay: '1ms' }, 'retry_delay must be from 100ms'],
  [{ delay: '400d' }, 'delay must be from'],
  [{ not_before: '2020-01-31T09:00:00' }, 'not_before must be an ISO 8601 time with a zone'],
  [{ not_before: '2020-02-30T09:00:00Z' }, 'not_before must be an ISO 8601 time'],
  [{ not_before: '2999-01-31T09:00:00Z' }, 'not_before must be at most 366d from now'],
])('bad field %# is refused by name, without quoting a secret', (fields, problem) => {
  expect(() => callOf(fields)).toThrow(problem);
  expect(() => callOf(fields)).not.toThrow('hunter2');
});

test('faults in several fields are named together', () => {
  expect(() => jobOf({ method: 1, delay: 1 })).toThrow(/^url .*; method .*; delay /);
});

test.each(['null', '[]', '"text"'])('%s is not a job', (json) => {
  expect(() => jobOf(json)).toThrow('a job must be an object');
});

test('a job may be as large as the limit and no larger', () => {
  expect(() => checkJobSize(1000, rules)).not.toThrow();
  expect(() => checkJobSize(1001, rules)).toThrow('1001 bytes, over the max_job_size of 1000');
});

test.each(['', '"job_id":null,', '"JobId":"",'])('a job with %p gets one id', (member) => {
  const { id, bytes } = withJobId(jobOf(`\ufeff {${member}"url":"${url}","n":1.10}`));
  expect(bytes.toString()).toBe(`{"job_id":"${id}","url":"${url}","n":1.10}`);
  expect(jobOf(bytes).id).toBe(id);
});

test('a job that has an id keeps it and its bytes', () => {
  const json = `{ "jobId": 9007199254740993, "url": "${url}" }`;
  expect(withJobId(jobOf(json))).toEqual({ id: '9007199254740993', bytes: Buffer.from(json) });
});
