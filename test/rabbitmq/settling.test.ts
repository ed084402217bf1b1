import { expect, test } from '@jest/globals';
import { describeRabbitMq, rabbitMqUrl, uniqueName } from '../support/rabbitmq.js';
import {
  makeTopology,
  outgoing,
  record,
  scanTexts,
  untilReady,
  useRabbitMq,
} from '../support/rabbitmq-fixture.js';
import { waitFor } from '../support/wait-for.js';

describeRabbitMq('settling deliveries on RabbitMQ', () => {
  const { open, plainChannel } = useRabbitMq(rabbitMqUrl);

  /** An api queue whose dead-letter exchange leads straight back to it. */
  async function loopingQueue() {
    const names = makeTopology();
    const producer = await plainChannel();
    await producer.assertQueue(names.api, {
      deadLetterExchange: '',
      deadLetterRoutingKey: names.api,
    });
    const broker = open();
    broker.declare(names.topology);
    return { ...names, producer, broker };
  }

  test('drops a rejected message that its dead-letter exchange brings back', async () => {
    const { api, dead, broker } = await loopingQueue();
    const { texts } = record(broker, api, ({ body }) => ({
      successors: [outgoing(dead, body)],
      reject: true,
    }));

    await broker.publish([outgoing(api, 'same'), outgoing(api, 'same')]);

    await waitFor(() => broker.lines.filter((line) => line.includes('came back')).length === 2);
    expect(texts()).toEqual(['same', 'same']);
    expect(await scanTexts(broker, dead)).toEqual(['same', 'same']);
  });

  test('sends the acks of the turn in which it is closed', async () => {
    const { api, topology } = makeTopology();
    const broker = open();
    broker.declare(topology);
    await broker.publish([outgoing(api, 'done'), outgoing(api, 'unfinished')]);
    const finishers = [];
    broker.consume(api, 8, () => new Promise((resolve) => finishers.push(resolve)));
    await waitFor(() => finishers.length === 2);

    finishers[0]({ successors: [] });
    await broker.close();

    const observer = open();
    await waitFor(async () => (await observer.stats(api)).ready > 0);
    expect(await scanTexts(observer, api)).toEqual(['unfinished']);
  });

  test('runs one that another process rejected, and acks its last try', async () => {
    const { api, dead, broker, producer } = await loopingQueue();
    await broker.publish([outgoing(api, 'job')]);
    producer.nack(await producer.get(api), false, false);
    const { seen, subscription } = record(broker, api, ({ body, headers }) =>
      headers['x-retries']
        ? { successors: [outgoing(dead, body)], reject: true }
        : { successors: [outgoing(api, body, { headers: { 'x-retries': 1 }, delayMs: 400 })] },
    );

    await untilReady(broker, dead, 1);
    await subscription.stop();

    expect(seen.map(({ headers }) => headers)).toEqual([{}, { 'x-retries': 1 }]);
    expect(await scanTexts(broker, api)).toEqual([]);
    expect(broker.lines.join()).not.toContain('came back');
  });

  test('acks later deliveries while an earlier one is held, and never that one', async () => {
    const { api, topology } = makeTopology();
    const broker = open();
    broker.declare(topology);
    await broker.publish(['held', ...Array(50).fill('quick')].map((text) => outgoing(api, text)));
    const settle = ({ body }) =>
      String(body) === 'held' ? new Promise(() => {}) : { successors: [] };
    const { seen } = record(broker, api, settle, 4);
    await waitFor(() => seen.length === 51);
    await broker.close();

    const next = open();
    await untilReady(next, api, 1);
    expect(await scanTexts(next, api)).toEqual(['held']);
  });

  test('hands up only headers that can be published again', async () => {
    const { api, success, topology } = makeTopology();
    const broker = open();
    broker.declare(topology);
    const { seen, subscription } = record(broker, api, ({ body, headers }) => ({
      successors: [outgoing(success, body, { headers: { ...headers, own: 'h'.repeat(24_000) } })],
    }));
    await waitFor(() => subscription.active);

    const headers = { huge: 'h'.repeat(60_000), trace: 'abc', nested: { list: [1, 'two'] } };
    (await plainChannel()).sendToQueue(api, Buffer.from('job'), { headers, CC: 'elsewhere' });

    await untilReady(broker, success, 1);
    expect(seen[0].headers).toEqual({ trace: 'abc', nested: { list: [1, 'two'] } });
  });

  test('sets aside a delivery whose successor cannot be encoded', async () => {
    const { api, success, topology } = makeTopology();
    const broker = open();
    broker.declare(topology);
    const headers = { huge: 'h'.repeat(100_000) };
    const { seen } = record(broker, api, () => ({
      successors: [outgoing(success, '', { headers })],
    }));

    await broker.publish([outgoing(api, 'job')]);

    await untilReady(broker, `${api}.refused`, 1);
    expect(seen).toHaveLength(1);
  });

  test('delivers each reply once beside replies whose receivers have gone', async () => {
    const { dead, success, topology } = makeTopology();
    const broker = open();
    broker.declare(topology);
    const caller = await plainChannel();
    const { exchange } = await caller.assertExchange(uniqueName('caller'), 'fanout', {
      autoDelete: true,
    });
    await broker.stats(dead);
    await caller.bindQueue(dead, exchange, '');
    const receivers = [
      ...Array.from({ length: 40 }, () => ({ exchange: uniqueName('gone'), routingKey: '' })),
      { exchange, routingKey: '' },
      'amq.rabbitmq.reply-to.gone',
      uniqueName('gone'),
      success,
    ];

    await broker.publish(receivers.map((to) => outgoing(to, 'reply', { bestEffort: true })));

    expect(await scanTexts(broker, dead)).toEqual(['reply']);
    expect(await scanTexts(broker, success)).toEqual(['reply']);
  });
});
