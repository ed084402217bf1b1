import { expect, test } from '@jest/globals';
import { describeWhen } from '../support/optional.js';
import {
  makeTopology,
  outgoing,
  record,
  untilReady,
  useRabbitMq,
} from '../support/rabbitmq-fixture.js';
import { waitFor } from '../support/wait-for.js';

const url = process.env.QUEUEPRO_TEST_PLUGIN_URL;
const describePlugin = describeWhen(
  url,
  'a RabbitMQ with the delayed-message plugin at QUEUEPRO_TEST_PLUGIN_URL',
  { required: false },
);
const DELAYED = ['x-delayed-message', { arguments: { 'x-delayed-type': 'topic' } }];

describePlugin('the delayed-message plugin', () => {
  const { open, plainChannel } = useRabbitMq(() => url);

  test.each([
    ['no exchange', undefined],
    ['a delayed exchange', DELAYED],
    ['a plain exchange', ['topic']],
  ])('serves delays when it finds %s', async (_, declared) => {
    const { name, api, exchange, topology } = makeTopology();
    const producer = await plainChannel();
    if (declared) await producer.assertExchange(exchange, ...declared);
    const broker = open({ delayMode: 'plugin' });
    broker.declare(topology);
    const { seen, texts, subscription } = record(broker, api);
    await waitFor(() => subscription.active);
    const headers = { 'x-delay': 5, 'x-retries': 2 };
    const sentAt = Date.now();

    const delaysMs = [60 * 24 * 3_600_000, 900, 100];
    await broker.publish(
      delaysMs.map((delayMs) => outgoing(api, String(delayMs), { delayMs, headers })),
    );

    await waitFor(() => seen.length === 2);
    expect(texts()).toEqual(['100', '900']);
    for (const each of seen) {
      expect(each.at - sentAt).toBeGreaterThanOrEqual(Number(each.text));
      expect(each.headers).toEqual(headers);
    }
    expect(await broker.waiting(name)).toBeUndefined();
    await producer.assertExchange(exchange, ...(declared ?? DELAYED));
  });

  test.each(['queues', 'plugin'])(
    'in %s mode, never serves an x-delay twice',
    async (delayMode) => {
      const { api, success, exchange, topology, results } = makeTopology();
      const producer = await plainChannel();
      await producer.assertExchange(exchange, ...DELAYED);
      const broker = open({ delayMode });
      broker.declare(topology);
      const leftover = outgoing(results, 'result', { headers: { 'x-delay': 600_000 } });
      const { seen, subscription } = record(broker, api, () => ({ successors: [leftover] }));
      await waitFor(() => subscription.active);

      producer.publish(exchange, 'job', Buffer.from('served'), { headers: { 'x-delay': 200 } });
      producer.publish(exchange, 'job', Buffer.from('too long'), {
        headers: { 'x-delay': 2 ** 33 },
      });
      producer.sendToQueue(api, Buffer.from('direct'), { headers: { 'x-delay': 300 } });

      await untilReady(broker, success, 3);
      const delays = Object.fromEntries(
        seen.map(({ text, headers }) => [text, headers['x-delay']]),
      );
      expect(delays).toEqual({ served: -200, 'too long': 2 ** 33, direct: 300 });
    },
  );
});
