import fc from 'fast-check';
import { followUpBody, withFallbackBody } from '../../../src/job/follow-up.js';
import { buildResult } from '../../../src/job/result.js';
import { jobOf, responseOf, seeded, url } from './fixtures.js';

const fallback = Buffer.from('{"n":1.10,"authentication":"not:lifted"}');

test('a stored callback parses to the same request as one made at once', () => {
  const callback = fc.record(
    {
      URL: fc.constantFrom(url, 'https://u:p%40@partner.example/é?a=b'),
      method: fc.constantFrom('get', 'HEAD', 'put', null),
      body: fc.constantFrom(null, '', 'text', {}, { authentication: 'a:b', n: 1 }),
      authentication: fc.constantFrom(null, '', 'c:d'),
      credential: fc.constant('partner'),
      headers: fc.constantFrom(
        [],
        { 'X-Api-Key': 7 },
        { 'Content-Type': 'application/x-www-form-urlencoded' },
        { 'Content-Type': 'application/vnd.app+json' },
      ),
    },
    { requiredKeys: ['URL'] },
  );
  fc.assert(
    fc.property(callback, (fields) => {
      const job = jobOf({ url, delay: '1s', callbackData: fields, failure_callback: fields });
      for (const which of ['callback', 'failure_callback']) {
        const stored = jobOf(
          followUpBody(job.document.bytes, which, job.callback, 'id-1', fallback),
        );
        expect(stored.call).toEqual(withFallbackBody(job.callback, fallback));
        expect(stored).toMatchObject({ id: 'id-1', callback: undefined, delayMs: undefined });
      }
    }),
    seeded,
  );
});

test.each([
  [{}, fallback.toString()],
  [{ method: 'GET' }, undefined],
  [{ body: { own: 1 } }, '{"own":1}'],
])('the callback %j sends %p and none of the credentials of the job', (fields, sent) => {
  const job = jobOf({ url, authentication: 'u:p', callback_data: { url, ...fields } });
  const call = withFallbackBody(job.callback, fallback);
  expect(call.body?.toString()).toBe(sent);
  expect(call.headers.authorization).toBeUndefined();
});

test('the deepest job and the deepest response still make a callback that parses', () => {
  const nested = (depth) => '['.repeat(depth) + '"a@b"' + ']'.repeat(depth);
  const jobAt = (depth) =>
    jobOf(`{"url":"${url}","callback_data":{"url":"${url}"},"body":${nested(depth - 1)}}`);
  const job = jobAt(1000);
  for (const depth of [1000, 100_000]) {
    const result = buildResult(job, 'id', 1, responseOf(nested(depth)), []);
    const stored = followUpBody(job.document.bytes, 'callback', job.callback, 'id', result);
    expect(jobOf(stored).call.body.equals(result)).toBe(true);
  }
  expect(() => jobAt(1001)).toThrow('nested more than 1000 levels');
});
