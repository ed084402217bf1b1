import { RateMeter } from '../../src/admin/rates.js';

test('a steady flow gives its rate, which falls to nothing after it ends', () => {
  const meter = new RateMeter();
  for (let nowMs = 0; nowMs < 30_500; nowMs += 50) meter.count('successes', nowMs);
  expect(meter.rates(30_500)).toEqual({ successes: 20, retries: 0, dead_letters: 0 });
  expect(meter.rates(41_000).successes).toBe(0);
});
