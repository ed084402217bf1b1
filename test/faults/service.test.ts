import { rmSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { connect } from 'amqplib';
import { loadSettings } from '../../src/config/load.js';
import { queuesOf } from '../../src/consumer/queues.js';
import { silentLog } from '../../src/log.js';
import { connectBroker } from '../../src/nest/connect-broker.js';
import { afterTest, brokerConfig, consumerConfig, target } from '../support/app.js';
import { startLinkProxy } from '../support/link-proxy.js';
import { outgoing, scanTexts, untilReady } from '../support/rabbitmq-fixture.js';
import { describeOwnRabbitMq, START_TIMEOUT_MS, startRabbitMq } from '../support/rabbitmq.js';
import { spawnService, writeConfig } from '../support/service-process.js';
import { answerJson } from '../support/target.js';
import { waitFor } from '../support/wait-for.js';

/** A client of `broker`, and a way to start the service on it or, with `url`, on the way to it. */
async function setUp(broker, keys = {}) {
  const consumer = consumerConfig(keys);
  const write = (url) => {
    const config = writeConfig({ broker: { ...broker, url }, 'test-consumer': consumer });
    afterTest(() => rmSync(config.directory, { recursive: true }));
    return config;
  };
  const settings = loadSettings(write(broker.url).file);
  const client = await connectBroker(settings, silentLog);
  afterTest(() => client.close());
  const queues = queuesOf(settings.consumers[0]);
  return {
    client,
    queues,
    enqueue: (...jobs) =>
      client.publish(jobs.map((job) => outgoing(queues.api, JSON.stringify(job)))),
    start(url = broker.url) {
      const service = spawnService(write(url));
      afterTest(() => service.stop('SIGKILL'));
      return service;
    },
  };
}

const untilLogged = (service, text) =>
  waitFor(() => service.lines.some((line) => line.includes(text)), { what: `"${text}"` });

/** A target that leaves its calls unanswered, in `held`. */
async function holdingTarget() {
  const held = [];
  return Object.assign(await target((response) => held.push(response)), { held });
}

function testSigterm(broker) {
  test('finishes started calls on SIGTERM, starts no more, and repeats none', async () => {
    const a = await holdingTarget();
    const { client, queues, enqueue, start } = await setUp(broker(), { concurrency: 128 });
    const ids = Array.from({ length: 300 }, (_, n) => `job-${n}`);
    await enqueue(...ids.map((id) => ({ url: a.url, job_id: id })));
    a.answer = (response) => setTimeout(() => answerJson(response), 1000);
    const first = start();
    await waitFor(() => a.calls.length >= 100);
    // No more calls end before the signal is heard, however busy the machine.
    a.answer = (response) => a.held.push(response);

    const exited = first.stop();
    await untilLogged(first, 'finishing the calls');
    a.answer = (response) => answerJson(response);
    a.held.forEach((response) => answerJson(response));

    expect(await exited).toBe(0);
    expect(a.calls.length).toBeLessThan(ids.length);
    await untilReady(client, queues.success, a.calls.length);
    start();
    await untilReady(client, queues.success, ids.length);
    expect(a.calls.map(({ headers }) => headers['idempotency-key']).sort()).toEqual(ids.sort());
  });
}

describe('the service on the embedded broker', () => testSigterm(() => brokerConfig('embedded')));

describeOwnRabbitMq('the service on RabbitMQ', () => {
  let node;
  const broker = () => ({ url: node.url });

  beforeAll(async () => {
    node = await startRabbitMq({ advancedConfig: '[{rabbit, [{channel_tick_interval, 200}]}].' });
  }, START_TIMEOUT_MS);
  afterAll(() => node?.stop());

  async function plainChannel() {
    const connection = await connect(node.url);
    afterTest(() => connection.close());
    return connection.createChannel();
  }

  testSigterm(broker);

  test('waits for a broker that is away, at start or later, says why and is not ready', async () => {
    const a = await target();
    const link = await startLinkProxy(node.url);
    afterTest(() => link.close());
    const { client, queues, enqueue, start } = await setUp(broker());
    link.down();
    const service = start(link.url);
    const statusOf = async (path) => (await fetch(`${await service.url()}${path}`)).status;

    await untilLogged(service, 'is unreachable');
    expect([await statusOf('/ping'), await statusOf('/ready')]).toEqual([200, 503]);
    link.restore();
    await service.ready();

    link.down();
    await waitFor(async () => (await statusOf('/ready')) === 503);
    await enqueue({ url: a.url });
    link.restore();
    await service.ready();
    await untilReady(client, queues.success, 1);
  });

  test('names a wrong password as that, without showing it, and keeps waiting', async () => {
    const { start } = await setUp(broker());
    const service = start(node.url.replace('//', '//guest:not-the-password@'));

    await untilLogged(service, 'wrong user name or password');

    expect(await service.isReady()).toBe(false);
    expect(service.lines.join()).not.toContain('not-the-password');
    expect(await service.stop()).toBe(0);
  });

  test('declares again a queue that is deleted during a call, and repeats no call', async () => {
    const a = await holdingTarget();
    const { client, queues, enqueue, start } = await setUp(broker());
    await client.stats(queues.api);
    await start().ready();
    const operator = await plainChannel();
    const answerWithout = async (queue, status) => {
      const response = await waitFor(() => a.held.shift());
      await operator.deleteQueue(queue);
      answerJson(response, '{}', status);
    };
    const wait = `${queues.api}.wait.50ms`;

    await enqueue({ url: a.url });
    await answerWithout(wait, 500);
    await answerWithout(wait, 500);
    await answerWithout(queues.api, 500);
    await answerWithout(queues.success, 200);

    await untilReady(client, queues.success, 1);
    expect(JSON.parse((await scanTexts(client, queues.success))[0]).tries).toBe(4);
    expect(a.calls).toHaveLength(4);
  });

  test('finishes a call that outlasts consumer_timeout, once, and carries on', async () => {
    const setTimeoutMs = (ms) =>
      node.ctl('eval', `application:set_env(rabbit, consumer_timeout, ${ms}).`);
    await setTimeoutMs(1_000);
    afterTest(() => setTimeoutMs(1_800_000));
    const a = await holdingTarget();
    const { client, queues, enqueue, start } = await setUp(broker());
    const service = await start().ready();
    await enqueue({ url: a.url, job_id: 'slow' });

    await untilLogged(service, 'timed out');
    await service.ready();
    a.answer = (response) => answerJson(response);
    answerJson(await waitFor(() => a.held[0]));
    await untilReady(client, queues.success, 1);
    await enqueue({ url: a.url, job_id: 'next' });

    await untilReady(client, queues.success, 2);
    expect(a.calls.map(({ headers }) => headers['idempotency-key'])).toEqual(['slow', 'next']);
    expect(service.lines.join()).not.toContain('unknown delivery tag');
  });

  test('ends jobs that come with a 100 KB header, and runs the next', async () => {
    const a = await target((response, { url }) =>
      answerJson(response, '{}', url === '/fails' ? 500 : 200),
    );
    const { client, queues, enqueue, start } = await setUp(broker(), { max_tries: 2 });
    await client.stats(queues.api);
    const producer = await plainChannel();

    for (const path of ['/succeeds', '/fails']) {
      sendWithHeader(producer, queues.api, JSON.stringify({ url: a.url + path }), 100_000);
    }
    await untilReady(client, queues.api, 2);
    const peeked = await producer.get(queues.api);
    expect(peeked.properties.headers.big).toHaveLength(100_000);
    producer.nack(peeked);
    await enqueue({ url: a.url });
    start();

    await untilReady(client, queues.success, 2);
    await untilReady(client, queues.dead, 1);
    expect(a.calls).toHaveLength(4);
  });
});

/** amqplib encodes at most 64 KiB of headers, so these are the AMQP 0-9-1 frames themselves. */
function sendWithHeader(channel, queue, body, headerBytes) {
  const uint = (bytes, value) => Buffer.from(value.toString(16).padStart(2 * bytes, '0'), 'hex');
  const sized = (bytes, data) => Buffer.concat([uint(bytes, data.length), Buffer.from(data)]);
  const frame = (type, ...parts) => [
    uint(1, type),
    uint(2, channel.ch),
    sized(4, Buffer.concat(parts)),
    uint(1, 0xce),
  ];
  const [basic, publish, hasHeadersAndMode, persistent] = [60, 40, 0x3000, 2];
  const table = Buffer.concat([
    sized(1, 'big'),
    Buffer.from('S'),
    sized(4, 'h'.repeat(headerBytes)),
  ]);
  const method = [
    uint(2, basic),
    uint(2, publish),
    uint(2, 0),
    sized(1, ''),
    sized(1, queue),
    uint(1, 0),
  ];
  const header = [
    uint(2, basic),
    uint(2, 0),
    uint(8, body.length),
    uint(2, hasHeadersAndMode),
    sized(4, table),
    uint(1, persistent),
  ];
  channel.connection.stream.write(
    Buffer.concat([...frame(1, ...method), ...frame(2, ...header), ...frame(3, Buffer.from(body))]),
  );
}
