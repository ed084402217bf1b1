import { Engine } from '../../src/nest/engine.js';
import { afterTest, describeEachDriver, target } from '../support/app.js';
import { startLinkProxy } from '../support/link-proxy.js';
import { describeRabbitMq, rabbitMqUrl } from '../support/rabbitmq.js';
import { answerJson } from '../support/target.js';
import { waitFor } from '../support/wait-for.js';
import { serve } from './client.js';

describeEachDriver('Status over HTTP', (driver) => {
  test('gives depths and rates, and the failing host first', async () => {
    const app = await serve(driver, { consumer: { x_delay: '1h' } });
    const [good, bad] = [await target(), await target((reply) => answerJson(reply, '{}', 503))];
    await app.publish([{ url: bad.url }, { url: bad.url }, { url: good.url }, 'not a job']);
    const consumer = await waitFor(async () => {
      const [found] = (await app.get('/consumers')).json.consumers;
      return found.waiting === 2 && found.results === 1 && found.dead === 1 && found;
    });
    expect(consumer).toMatchObject({
      name: 'test',
      ready: 0,
      set_aside: 0,
      result_readers: 0,
      unread: false,
      consuming: true,
      hosts: [
        { origin: bad.url, failures_in_a_row: 2, last_failure: 'HTTP 503' },
        { origin: good.url, failures_in_a_row: 0, last_failure: null },
      ],
    });
  });
});

test('a host that refuses every job is shown as failing, and is not backed off from', async () => {
  const app = await serve('embedded', { consumer: { max_tries: 1 } });
  const partner = await target((reply) => answerJson(reply, '{}', 401));
  await app.publish(Array(30).fill({ url: partner.url }));
  await app.deadLetters(30);
  expect((await app.get('/consumers')).json.consumers[0].hosts).toMatchObject([
    { state: 'failing', failures_in_a_row: 30, last_failure: 'HTTP 401' },
  ]);
});

test('a draining process is alive but not ready, and tells only token holders why', async () => {
  const app = await serve('embedded', { config: { server: { token: 'sesame' } } });
  expect((await app.get('/ready')).status).toBe(200);
  await app.nest.get(Engine).drain();
  expect((await app.get('/ping')).text).toBe('pong');
  expect(await app.get('/ready')).toMatchObject({ status: 503, json: { message: 'Not ready' } });
  const { json } = await app.get('/ready', { authorization: 'Bearer sesame' });
  expect(json.message).toBe('Not consuming: test');
});

test('a port in use stops start-up and names the key', async () => {
  const port = Number(new URL((await target()).url).port);
  const { settings, broker, workers, events, log } = (await serve('embedded')).nest.get(Engine);
  const { startApi } = await import('../../src/api/start-api.js');
  const server = { ...settings.server, port };
  await expect(
    startApi({ settings: { ...settings, server }, broker, workers, events, log }),
  ).rejects.toThrow(/the port is in use.*server\.port/);
});

describeRabbitMq('While RabbitMQ is unreachable', () => {
  test('status still answers with the problem, and a job is refused', async () => {
    const link = await startLinkProxy(rabbitMqUrl());
    afterTest(() => link.close());
    const app = await serve('rabbitmq', { config: { broker: { url: link.url } } });
    link.down();
    await waitFor(() => app.broker.problem);
    expect((await app.get('/ready')).status).toBe(503);
    expect((await app.get('/consumers')).json).toMatchObject({
      broker: { problem: expect.any(String) },
      consumers: [{ name: 'test', ready: null, consuming: false }],
    });
    expect(await app.post('/consumers/test/jobs', { url: 'http://a.invalid' })).toMatchObject({
      status: 503,
      json: { message: expect.stringContaining('RabbitMQ') },
    });
  });
});
