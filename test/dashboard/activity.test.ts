import { Activity } from '../../src/telemetry/activity.js';
import { startApp, target } from '../support/app.js';
import { waitFor } from '../support/wait-for.js';

const START_SECOND = 1_900_000_000;

function activityWithClock() {
  let nowMs = START_SECOND * 1000;
  const activity = new Activity(() => nowMs);
  return {
    report: (search?) => activity.report(search),
    pass: (seconds) => (nowMs += seconds * 1000),
    record: (fields = {}) =>
      activity.record({
        jobId: 'job',
        origin: 'https://partner.example',
        durationMs: 10,
        outcome: 'success',
        ...fields,
      }),
  };
}

describe("a worker's activity", () => {
  test('counts tries by the second, and leaves out the second that is running', () => {
    const { record, pass, report } = activityWithClock();
    ['success', 'success', 'retry', 'dead'].forEach((outcome) => record({ outcome }));
    pass(2);
    record();
    expect(report().series).toMatchObject({
      at: [START_SECOND, START_SECOND + 1],
      succeeded: [2, 0],
      failed: [2, 0],
      p50_ms: [expect.any(Number), null],
    });
  });

  test.each([0.5, 7, 1234, 30_000])('gives percentiles within 5%%, in steps of %d ms', (stepMs) => {
    const { record, pass, report } = activityWithClock();
    for (let step = 1; step <= 100; step++) record({ durationMs: step * stepMs });
    pass(1);
    const { p50_ms, p99_ms } = report().series;
    expect(Math.abs(p50_ms[0] / (50 * stepMs) - 1)).toBeLessThan(0.05);
    expect(Math.abs(p99_ms[0] / (99 * stepMs) - 1)).toBeLessThan(0.05);
  });

  test('keeps a try that made no call out of the latency', () => {
    const { record, pass, report } = activityWithClock();
    record({ origin: undefined });
    pass(1);
    expect(report().series).toMatchObject({ succeeded: [1], p50_ms: [null] });
  });

  test('keeps five minutes, and never shows an older second as a recent one', () => {
    const { record, pass, report } = activityWithClock();
    record();
    pass(300);
    record();
    expect(report().series.succeeded[0]).toBe(1);
    pass(302);
    expect(report().series.succeeded).toEqual(Array(300).fill(0));
  });

  test('keeps a failure through a flood of successes, and forgets the oldest of those', () => {
    const { record, report } = activityWithClock();
    record({ jobId: 'unlucky', outcome: 'retry' });
    for (let index = 0; index < 10_000; index++) record({ jobId: `ok-${index}.` });
    const ids = (search) => report(search).tries.map(({ job_id }) => job_id);
    expect(ids({ jobId: 'luck' })).toEqual(['unlucky']);
    expect(ids({ failedOnly: true })).toEqual(['unlucky']);
    expect(ids({ jobId: 'ok-0.' })).toEqual([]);
    expect(ids({})).toEqual(Array.from({ length: 50 }, (_, index) => `ok-${9999 - index}.`));
  });

  test("is served for each consumer, latest try first and without the job's secrets", async () => {
    const partner = await target((response, _call, count) =>
      response.writeHead(count === 1 ? 503 : 204).end(),
    );
    const app = await startApp('embedded', { serve: true });
    const get = (path) => fetch(`${app.url}/consumers/${path}`);
    await app.publish({ job_id: 'order-7', url: `${partner.url}/?key=hunter2` });
    const tries = await waitFor(async () => {
      const { tries } = await (await get('test/activity?job_id=order')).json();
      return tries.length === 2 && tries;
    });
    expect(tries).toMatchObject([
      { job_id: 'order-7', try: 2, outcome: 'success', status: 204 },
      { job_id: 'order-7', try: 1, outcome: 'retry', reason: 'HTTP 503', retry_in_ms: 50 },
    ]);
    expect(JSON.stringify(tries)).not.toContain('hunter2');
    expect((await get('other/activity')).status).toBe(404);
    expect((await get('test/activity?failed=maybe')).status).toBe(400);
    expect((await get('test/activity?job_id=a&job_id=b')).status).toBe(400);
  });
});
