import { describeEachDriver, startApp, target } from '../support/app.js';
import { answerJson } from '../support/target.js';
import { waitFor } from '../support/wait-for.js';

const failFirst =
  (status, headers = {}) =>
  (response, _call, count) =>
    count === 1 ? response.writeHead(status, headers).end() : answerJson(response);

describeEachDriver('scheduling', (driver) => {
  test('a job never runs early, and not behind a longer delay', async () => {
    const a = await target();
    const app = await startApp(driver);
    const sentAt = Date.now();
    await app.publish([
      { url: `${a.url}/year`, delay: '365d' },
      { url: `${a.url}/delay`, delay: '700ms' },
      { url: `${a.url}/not_before`, not_before: new Date(sentAt + 700).toISOString() },
    ]);
    await app.publish({ url: `${a.url}/header` }, { 'x-delay': 700 });
    await app.results(3);
    expect(a.calls.map(({ url }) => url).sort()).toEqual(['/delay', '/header', '/not_before']);
    expect(Math.min(...a.calls.map(({ at }) => at)) - sentAt).toBeGreaterThanOrEqual(700);
    await waitFor(async () => (await app.broker.waiting(app.queues.api)) === 1);
  });

  test.each([
    ['an earlier try of its own', { 'x-queuepro-v': 1, 'x-delay': 3_600_000 }, { delay: '1h' }],
    ['the Java QueuePro', { 'x-retries': 1, 'x-delay': 3_600_000 }, {}],
  ])('a delay that was served before, by %s, is not served again', async (_by, headers, fields) => {
    const a = await target();
    const app = await startApp(driver);
    await app.publish({ url: a.url, ...fields }, headers);
    expect(await app.results()).toHaveLength(1);
  });

  test('an x-delay that is no number makes a dead letter, not an early call', async () => {
    const a = await target();
    const app = await startApp(driver);
    await app.publish({ url: a.url }, { 'x-delay': '5s' });
    const [{ headers }] = await app.deadLetters();
    expect(headers['x-queuepro-reason']).toContain('x-delay header must be a number');
    expect(a.calls).toEqual([]);
  });

  test('Retry-After lengthens the wait, up to max_delay', async () => {
    const a = await target(failFirst(429, { 'retry-after': '99999999999' }));
    const app = await startApp(driver, { consumer: { max_delay: '600ms' } });
    await app.publish({ url: a.url });
    await app.results();
    expect(a.calls[1].at - a.calls[0].at).toBeGreaterThanOrEqual(600);
  });

  test("a job's own rules hold for its call and for its callback", async () => {
    const a = await target(failFirst(500));
    const b = await target(() => undefined);
    const app = await startApp(driver, { consumer: { x_delay: '1h' } });
    await app.publish({
      url: a.url,
      max_tries: 2,
      retry_delay: '20ms',
      timeout: '500ms',
      callback_data: { url: b.url },
    });
    const [{ headers }] = await app.deadLetters();
    expect(headers['x-queuepro-reason']).toMatch(/after 2 tries.*500ms/);
    expect([a.calls.length, b.calls.length]).toEqual([2, 2]);
  });

  test('a status in give_up_on ends the job at once', async () => {
    const a = await target(failFirst(422));
    const app = await startApp(driver, { consumer: { give_up_on: [422] } });
    await app.publish({ url: a.url });
    await app.deadLetters();
    expect(a.calls).toHaveLength(1);
  });

  test('a result goes when success_retention has passed', async () => {
    const a = await target();
    const app = await startApp(driver, { consumer: { success_retention: '1500ms' } });
    await app.publish({ url: a.url });
    await app.results();
    await waitFor(async () => (await app.broker.stats(app.queues.success)).ready === 0);
    expect(await app.messagesIn(app.queues.success)).toEqual([]);
  });
});
