import fc from 'fast-check';
import { CallResponse } from '../../src/job/response.js';
import { backoffMs, describeSchedule, retryAfterMs, rulesFor } from '../../src/retry/schedule.js';
import { isStockSuccess } from '../../src/retry/success.js';
import { isVerdict, retry } from '../../src/retry/verdict.js';

const SEEDED = { seed: 7420, numRuns: 300 };
const fixed = {
  maxTries: 5,
  delayMs: 1000,
  backoff: { kind: 'fixed' },
  maxDelayMs: 60_000,
  giveUpOn: [],
};
const exponential = { ...fixed, backoff: { kind: 'exponential' } };
const list = { ...fixed, backoff: { kind: 'list', delaysMs: [10, 20, 30] } };
const response = (status, headers = {}, body = '') =>
  new CallResponse(status, headers, Buffer.from(body), false);
const random = fc.double({ min: 0, max: 1, maxExcluded: true, noNaN: true });

test('exponential waits lie between the first delay and the cap, and grow until they reach it', () => {
  const property = fc.property(
    fc.integer({ min: 1, max: 2000 }),
    random,
    random,
    (failures, a, b) => {
      const wait = backoffMs(exponential, failures, a);
      expect(wait).toBeGreaterThanOrEqual(Math.min(1000 * 2 ** (failures - 1), 48_000));
      expect(wait).toBeLessThanOrEqual(Math.min(1250 * 2 ** (failures - 1), 60_000));
      if (wait < 48_000) expect(backoffMs(exponential, failures + 1, b)).toBeGreaterThan(wait);
    },
  );
  fc.assert(property, SEEDED);
});

test('jitter spreads the waits at the cap too', () => {
  expect([0, 0.5].map((draw) => backoffMs(exponential, 20, draw))).toEqual([48_000, 54_000]);
});

test("a list repeats its last delay, and gives way to a job's own", () => {
  expect([1, 2, 3, 4].map((failures) => backoffMs(list, failures, 0))).toEqual([10, 20, 30, 30]);
  expect(backoffMs(rulesFor(list, { retryDelayMs: 7 }), 2, 0)).toBe(7);
});

describe('Retry-After', () => {
  const now = Date.parse('2027-01-04T12:00:00Z');
  const asked = (value, status = 429) =>
    retryAfterMs(fixed, response(status, { 'retry-after': value }), now);

  test.each([
    ['2', 2000],
    ['Mon, 04 Jan 2027 12:00:30 GMT', 30_000],
    ['Monday, 04-Jan-27 12:00:30 GMT', 30_000],
    ['Mon Jan  4 12:00:30 2027', 30_000],
    ['soon', 0],
    ['-3', 0],
    ['99999999999', 60_000],
  ])('%p asks for %d ms', (value, ms) => expect(asked(value)).toBe(ms));

  test('counts on 429 and 503 alone', () => {
    expect([429, 503, 500, 301].map((status) => asked('2', status))).toEqual([2000, 2000, 0, 0]);
  });

  test('never gives a wait outside the cap, whatever it says', () => {
    const text = fc.oneof(fc.string(), fc.double().map(String), fc.date().map(String));
    fc.assert(
      fc.property(text, (value) => asked(value) >= 0 && asked(value) <= 60_000),
      SEEDED,
    );
  });
});

test.each([
  [200, 'OK', {}, true],
  [200, '', {}, false],
  [200, '', { emptyBody: 'ok' }, true],
  [204, '', {}, true],
  [201, 'OK', { statuses: [200] }, false],
  [409, '', { statuses: [200, 409] }, true],
  [302, 'OK', {}, false],
])('%d with the body %p under %j is a success: %p', (status, body, options, expected) => {
  expect(isStockSuccess(response(status, {}, body), { emptyBody: 'fail', ...options })).toBe(
    expected,
  );
});

test("a verdict's delay must be one that a broker can serve", () => {
  expect(retry({ after: '2s' })).toEqual(retry({ after: 2000 }));
  for (const after of ['2', -1, NaN, Infinity]) expect(() => retry({ after })).toThrow(/duration/);
  expect(
    [undefined, 'retry', { action: 'retry', afterMs: -1 }, { action: 'give up' }].filter(isVerdict),
  ).toEqual([]);
});

test('a schedule is told in words', () => {
  expect([fixed, exponential, list].map(describeSchedule)).toEqual([
    '5 tries, 1s apart',
    '5 tries, with waits doubling from 1s up to 1m',
    '5 tries, after waits of 10ms, 20ms, 30ms',
  ]);
});
