import fc from 'fast-check';
import { CallResponse } from '../../../src/job/response.js';
import { buildResult } from '../../../src/job/result.js';
import { base64, jobOf, jsonTokens, responseOf, seeded, url } from './fixtures.js';

const resultText = (job, response = responseOf({}), extraSecrets = []) =>
  buildResult(jobOf(job), 'id-1', 2, response, extraSecrets).toString();
const resultOf = (...args) => JSON.parse(resultText(...args));

test('producer fields and a JSON response keep their digits', () => {
  fc.assert(
    fc.property(jsonTokens, (tokens) => {
      const json = tokens.join(' ');
      const own = `{"authentication":1,"a":${json},"Authentication":2}`;
      const job = `{"url":"${url}","authentication":"a:1","own":${own}}`;
      expect(resultText(job, responseOf(json))).toBe(
        `{"url":"${url}","own":{"a":${tokens.join('')}},"job_id":"id-1","tries":2,"response":` +
          `{"status":200,"headers":{"content-type":"application/json"},"body":${tokens.join('')}}}`,
      );
    }),
    seeded,
  );
});

test('job_id, tries and response appear once', () => {
  const text = resultText({ url, jobId: 'old', tries: 9, response: 'old' });
  expect(text.match(/"(job_?id|tries|response)"/gi)).toEqual(['"job_id"', '"tries"', '"response"']);
});

test.each([
  ['application/problem+json', '\ufeff{"a": 1}\n', { body: { a: 1 } }],
  ['application/json', '{"a":', { body: '{"a":' }],
  ['application/json', '', { body: '' }],
  ['text/plain', '{"a":1}', { body: '{"a":1}' }],
  ['', 'OK é', { body: 'OK é' }],
  ['application/soap+xml', '<a/>', { body: '<a/>' }],
  ['text/html; charset="ISO-8859-1"', Buffer.from('é', 'latin1'), { body: 'é' }],
  ['text/html; charset=windows-1252', Buffer.from([0x80, 0x93]), { body: '€“' }],
  ['text/html; charset=nonsense', 'é', { body: 'é' }],
  ['image/png', Buffer.from([0xff, 0]), { body: '/wA=', encoding: 'base64' }],
])('a response of type %p, case %#, has its body in the result', (type, body, expected) => {
  const { response } = resultOf({ url }, responseOf(body, type));
  expect(response).toEqual({ status: 200, headers: expect.anything(), ...expected });
});

test.each([
  ['zstd', { body: 'YWI=', encoding: 'base64' }],
  ['UTF-8', { body: 'ab' }],
])('a body that is still in the content-encoding %s is %j', (encoding, expected) => {
  const response = responseOf('ab', 'text/plain', { 'content-encoding': encoding });
  expect(resultOf({ url }, response).response).toMatchObject(expected);
});

test.each(['ssh://git@a.example/x', 'https://a.example,bob@b.example'])(
  '%s is no credential',
  (own) => {
    expect(resultOf({ url, own }).own).toBe(own);
  },
);

test('a credential in a form is left out, and its echo hidden', () => {
  const job = { url, own: 'a=1&authentication=u%3Acorrect-horse&b=%7E' };
  expect(resultOf(job, responseOf({ seen: 'correct-horse' }))).toMatchObject({
    own: 'a=1&b=%7E',
    response: { body: { seen: '[hidden]' } },
  });
});

test('a password that is echoed as a number is hidden, and a longer number is not', () => {
  const response = responseOf({ pin: 48151623, id: 9481516234 });
  const { body } = resultOf({ url, authentication: 'u:48151623' }, response).response;
  expect(body).toEqual({ pin: '[hidden]', id: 9481516234 });
});

test('a cut response is marked, and is never taken for a whole JSON value', () => {
  const cut = new CallResponse(
    200,
    { 'content-type': 'application/json' },
    Buffer.from('12'),
    true,
  );
  expect(resultOf({ url }, cut).response).toMatchObject({ body: '12', truncated: true });
});

test('a secret that the cut divides is still hidden', () => {
  const cut = new CallResponse(200, {}, Buffer.from('sent correct-horse-batt'), true);
  const job = { url, authentication: 'u:correct-horse-battery' };
  expect(resultOf(job, cut).response.body).toBe('sent [hidden]');
});

test('a clone of a response shares nothing with it', () => {
  const response = responseOf({ a: 1 });
  const clone = response.clone();
  clone.body.fill(0);
  delete clone.headers['content-type'];
  expect(response.json()).toEqual({ a: 1 });
  expect(response.isBinary).toBe(false);
  expect(response.headers['content-type']).toBe('application/json');
  expect(() => clone.json()).toThrow('(7 bytes) is not valid JSON');
});

test('credentials are left out, and everything else stays', () => {
  const secretParts = { Authentication: 'u:p', Headers: { Cookie: 'a=b', Accept: 'a/b' } };
  const callback = { url: 'https://u:p w@d@b.example/a@b?q=1', ...secretParts };
  const shown = { url: 'https://b.example/a@b?q=1', Headers: { Accept: 'a/b' } };
  const response = responseOf({}, '', { 'set-cookie': 's=1', 'x-next-page-token': 'n' });
  const own = [{ authentication: { a: 1 }, db: 'postgres://u:p@db/x', mail: 'a@b.example' }];
  expect(resultOf({ ...callback, own, callback_data: callback }, response)).toEqual({
    ...shown,
    own: [{ db: 'postgres://db/x', mail: 'a@b.example' }],
    callback_data: shown,
    job_id: 'id-1',
    tries: 2,
    response: { status: 200, headers: { 'x-next-page-token': 'n' }, body: '{}' },
  });
});

test('an escaped name does not keep a credential in', () => {
  const job = `{"url":"${url}","own":{"\\u0061uthentication":"u:p"}}`;
  expect(resultOf(job).own).toEqual({});
});

test('no echo of a password survives, however it was sent or spelled', () => {
  const passwords = fc.string({ unit: fc.constantFrom(...'a1"\\/ @:é🙂&'), maxLength: 8 });
  const types = fc.constantFrom('application/json', 'text/plain', 'application/octet-stream');
  fc.assert(
    fc.property(passwords, types, fc.nat(3), (middle, type, place) => {
      const password = `Zq9${middle}Xw7Kv`;
      const pair = `svc:${password}`;
      const job = [
        { url, authentication: pair },
        { url, body: { authentication: pair } },
        { url, authentication: null, body: { deep: [{ authentication: pair }] } },
        { url: `https://svc:${encodeURIComponent(password)}@partner.example` },
      ][place];
      const echoes = [password, `Basic ${base64(pair)}`, encodeURIComponent(password)];
      const body = JSON.stringify({ echoes, [password]: 1 }).replaceAll('/', '\\/');
      const result = resultOf(job, responseOf(body, type, { 'x-echo': base64(pair) }));
      const { encoding, body: sent } = result.response;
      const text = JSON.stringify(result) + (encoding ? Buffer.from(sent, 'base64') : '');
      expect(text).not.toMatch(/Zq9|Xw7Kv/);
      expect(text).not.toContain(base64(pair));
    }),
    seeded,
  );
});

test('echoes of API keys and of tokens that the transport added are hidden', () => {
  const job = { url, headers: { 'X-Api-Key': 'key-12345678' } };
  const response = responseOf({ seen: 'key-12345678 and tok-12345678' });
  expect(resultOf(job, response, ['tok-12345678']).response.body).toEqual({
    seen: '[hidden] and [hidden]',
  });
});

test.each(['a', '1', 'true', 'password'])('the password %p spoils no innocent data', (password) => {
  const innocent = { a: 'a banana', 1: '1', n: 1, ok: true, word: 'true' };
  const body = { ...innocent, password, seen: `Basic ${base64(`u:${password}`)}` };
  const result = resultOf({ url, authentication: `u:${password}` }, responseOf(body));
  expect(result.response.body).toEqual({
    ...innocent,
    password: '[hidden]',
    seen: 'Basic [hidden]',
  });
});

test('a credential in JSON inside a string is left out, and its echo hidden', () => {
  const body = '{"n": 1.10, "authentication": "u:correct-horse"}';
  const own = '{ "note": "no authentication here" }';
  const job = { url, headers: { 'content-type': 'text/plain' }, body, own };
  expect(resultOf(job, responseOf({ seen: 'correct-horse' }))).toMatchObject({
    body: '{"n":1.10}',
    own,
    response: { body: { seen: '[hidden]' } },
  });
});

test.each([
  ['token-12345678', '[hidden]'],
  [
    { user: 'ann@app.example', password: 'horse-12' },
    { user: 'ann@app.example', password: '[hidden]' },
  ],
  ['required', 'required'],
])('the echo of a body whose authentication is %j is %j', (authentication, echo) => {
  const result = resultOf({ url, body: { authentication } }, responseOf({ authentication }));
  expect(result.response.body).toEqual({ authentication: echo });
});
