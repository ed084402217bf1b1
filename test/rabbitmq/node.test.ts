import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { makeCertificates } from '../support/certificates.js';
import {
  describeOwnRabbitMq,
  freePort,
  START_TIMEOUT_MS,
  startRabbitMq,
} from '../support/rabbitmq.js';
import {
  makeTopology,
  outgoing,
  record,
  scanTexts,
  untilReady,
  useRabbitMq,
} from '../support/rabbitmq-fixture.js';
import { waitFor } from '../support/wait-for.js';

const MAX_MESSAGE_BYTES = 100_000;

describeOwnRabbitMq('a RabbitMQ with strict settings and faults of its own', () => {
  let node, certificates, tlsUrl, dir;
  const { open, afterTest } = useRabbitMq(() => node.url);

  beforeAll(async () => {
    certificates = await makeCertificates();
    dir = mkdtempSync(join(tmpdir(), 'queuepro-tls-'));
    for (const [name, pem] of Object.entries({ ca: certificates.ca, ...certificates.server })) {
      writeFileSync(join(dir, name), pem);
    }
    const tlsPort = await freePort();
    tlsUrl = `amqps://127.0.0.1:${tlsPort}`;
    node = await startRabbitMq({
      config: [
        `max_message_size = ${MAX_MESSAGE_BYTES}`,
        `listeners.ssl.1 = 127.0.0.1:${tlsPort}`,
        `ssl_options.cacertfile = ${join(dir, 'ca')}`,
        `ssl_options.certfile = ${join(dir, 'cert')}`,
        `ssl_options.keyfile = ${join(dir, 'key')}`,
        'ssl_options.verify = verify_peer',
        'ssl_options.fail_if_no_peer_cert = true',
      ].join('\n'),
      advancedConfig: '[{rabbit, [{channel_tick_interval, 200}]}].',
    });
  }, START_TIMEOUT_MS);

  afterAll(async () => {
    await node?.stop();
    rmSync(dir, { recursive: true });
  });

  test('speaks AMQPS with a private CA and a client certificate', async () => {
    const { api, topology } = makeTopology();
    const broker = open({ urls: [tlsUrl], tls: { ca: certificates.ca, ...certificates.client } });
    broker.declare(topology);

    await broker.publish([outgoing(api, 'job')]);
    expect(await scanTexts(broker, api)).toEqual(['job']);
  });

  test('does not trust a certificate from an unknown CA', async () => {
    const broker = open({ urls: [tlsUrl], tls: certificates.client });

    expect(await waitFor(() => broker.problem?.match(/TLS handshake.*certificate/))).toBeTruthy();
  });

  test('says that the plugin is missing', async () => {
    const broker = open({ delayMode: 'plugin' });
    broker.declare(makeTopology().topology);

    expect(await waitFor(() => broker.problem?.match(/lacks the plugin/))).toBeTruthy();
  });

  test('sets aside a job whose result is too large, while the others flow', async () => {
    const { api, success, topology, results } = makeTopology();
    const broker = open();
    broker.declare(topology);
    const tooLarge = Buffer.alloc(MAX_MESSAGE_BYTES + 1);
    await expect(broker.publish([outgoing(api, tooLarge)])).rejects.toThrow(/larger than/);
    const jobs = ['a', 'b', 'huge', 'c', 'd'];
    await broker.publish(jobs.map((text) => outgoing(api, text)));

    const worker = open();
    worker.declare(topology);
    const stored = record(worker, success);
    const { texts } = record(worker, api, ({ body }) => ({
      successors: [outgoing(results, String(body) === 'huge' ? tooLarge : body)],
    }));

    await untilReady(worker, `${api}.refused`, 1);
    await waitFor(() => new Set(stored.texts()).size === 4);
    expect(await scanTexts(worker, `${api}.refused`)).toEqual(['huge']);
    expect(texts()).toEqual(jobs);
  });

  test('pauses during a memory alarm, can still be inspected, and resumes', async () => {
    const { api, success, topology, results } = makeTopology();
    const broker = open();
    broker.declare(topology);
    await broker.publish(Array.from({ length: 100 }, (_, n) => outgoing(api, String(n))));
    const clearAlarm = () => node.ctl('set_vm_memory_high_watermark', '0.6');
    await node.ctl('set_vm_memory_high_watermark', '0.000001');

    const { seen } = record(
      broker,
      api,
      ({ body }) => ({ successors: [outgoing(results, body)] }),
      10,
    );
    try {
      await waitFor(() => broker.problem?.includes('alarm'));
      await expect(broker.publish([outgoing(api, 'more')])).rejects.toThrow(/alarm: low on memory/);
      expect((await broker.stats(api)).ready).toBeGreaterThanOrEqual(80);
    } finally {
      await clearAlarm();
    }

    await untilReady(broker, success, 100);
    expect(seen).toHaveLength(100);
    expect(broker.problem).toBeUndefined();
  });

  test('lets work that outlasts a consumer timeout finish, once for each of two like messages', async () => {
    const setTimeoutMs = (ms) =>
      node.ctl('eval', `application:set_env(rabbit, consumer_timeout, ${ms}).`);
    await setTimeoutMs(1_000);
    afterTest(() => setTimeoutMs(1_800_000));
    const { api, success, topology } = makeTopology();
    const broker = open();
    broker.declare(topology);
    const { seen, subscription } = record(broker, api, async () => {
      await waitFor(() => broker.lines.filter((line) => line.includes('timed out')).length >= 2);
      await waitFor(() => subscription.active);
      await untilReady(broker, api, 0);
      return { successors: [outgoing(success, 'result')] };
    });

    await broker.publish([outgoing(api, 'job'), outgoing(api, 'job')]);

    await untilReady(broker, success, 2);
    await subscription.stop();
    expect(await scanTexts(broker, api)).toEqual([]);
    expect(seen).toHaveLength(2);
  });

  test(
    'delivers every confirmed message, waiting or not, after it is killed',
    async () => {
      const { api, topology } = makeTopology({ usualDelaysMs: [2_000] });
      const broker = open();
      broker.declare(topology);
      const delaysMs = [0, 2_000, 1_500];
      await broker.publish(
        Array.from({ length: 300 }, (_, n) =>
          outgoing(api, String(n), { delayMs: delaysMs[n % 3] }),
        ),
      );

      await node.kill();
      const { texts } = record(broker, api);
      await node.start();

      await waitFor(() => new Set(texts()).size === 300, { timeoutMs: 60_000 });
      expect(broker.problem).toBeUndefined();
    },
    START_TIMEOUT_MS,
  );

  test(
    'keeps the first message of a wait queue that was created just before it is killed',
    async () => {
      const { api, topology } = makeTopology({ usualDelaysMs: [1_000] });
      const broker = open();
      broker.declare(topology);
      await broker.publish([outgoing(api, 'first', { delayMs: 1_000 })]);

      await node.kill();
      const { texts } = record(broker, api);
      await node.start();

      await waitFor(() => texts().includes('first'));
    },
    START_TIMEOUT_MS,
  );

  test('reports a problem for as long as a queue confirms nothing', async () => {
    const { api, topology } = makeTopology();
    const broker = open();
    broker.declare(topology);
    await broker.publish([outgoing(api, 'confirmed')]);
    const onQueue = (action) =>
      node.ctl(
        'eval',
        `{ok, Q} = rabbit_amqqueue:lookup(rabbit_misc:r(<<"/">>, queue, <<"${api}">>)), sys:${action}(amqqueue:get_pid(Q)).`,
      );

    await onQueue('suspend');
    await expect(broker.publish([outgoing(api, 'stuck')])).rejects.toThrow();
    expect(await waitFor(() => broker.problem)).toContain(`not confirming messages to "${api}"`);
    await onQueue('resume');
    await waitFor(() => broker.problem === undefined);
  });
});
