import { formatDuration, parseDuration } from '../../src/job/duration.js';

test.each([
  ['500ms', 500],
  ['1.5s', 1500],
  ['2 m', 120_000],
  ['7d', 604_800_000],
])('%s is %d ms', (text, ms) => {
  expect(parseDuration(text)).toBe(ms);
});

test.each([30, '30', '-1s', '1M', 'soon', null])('%p is not a duration', (value) => {
  expect(parseDuration(value)).toBeUndefined();
});

test('a duration is shown in the largest unit that it fills', () => {
  expect([0, 250, 1500, 120_000].map(formatDuration)).toEqual(['0ms', '250ms', '1.5s', '2m']);
});
