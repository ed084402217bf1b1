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

describeRabbitMq('the queues and exchanges on RabbitMQ', () => {
  const { open, plainChannel } = useRabbitMq(rabbitMqUrl);

  test('are adopted with whatever arguments a producer gave them', async () => {
    const { api, success, exchange, topology, results } = makeTopology();
    const producer = await plainChannel();
    await producer.assertQueue(api, { maxPriority: 5, maxLength: 1000 });
    await producer.assertQueue(success, { arguments: { 'x-queue-type': 'quorum' } });
    await producer.assertExchange(exchange, 'direct', { durable: false });
    const broker = open();
    broker.declare(topology);
    const { subscription } = record(broker, api, () => ({
      successors: [outgoing(results, 'done')],
    }));
    await waitFor(() => subscription.active);

    producer.publish(exchange, 'job', Buffer.from('job'));

    await untilReady(broker, success, 1);
    expect(broker.problem).toBeUndefined();
  });

  test('can be declared later by a producer that gives no arguments', async () => {
    const { api, exchange, topology } = makeTopology();
    const broker = open();
    broker.declare(topology);
    await broker.publish([outgoing(api, 'job')]);

    const producer = await plainChannel();
    await producer.assertExchange(exchange, 'topic');
    expect(await producer.assertQueue(api)).toMatchObject({ messageCount: 1 });
  });

  test('are quorum queues when asked', async () => {
    const { api, topology } = makeTopology();
    const broker = open({ queueType: 'quorum' });
    broker.declare(topology);
    await broker.publish([outgoing(api, 'job')]);

    await expect((await plainChannel()).assertQueue(api)).rejects.toThrow(/quorum/);
  });

  test('refuse a fanout exchange, which would run results as jobs', async () => {
    const { api, exchange, topology } = makeTopology();
    const producer = await plainChannel();
    await producer.assertExchange(exchange, 'fanout');
    const broker = open();
    broker.declare(topology);

    await waitFor(() => broker.problem?.includes('is a fanout exchange'));
    await expect(broker.stats(api)).rejects.toThrow(/Name a topic or direct exchange/);
  });

  test.each(['success queue', 'exchange', 'api queue'])(
    'come back when the %s is deleted in the middle of the work, which is not repeated',
    async (part) => {
      const { api, success, exchange, topology, results } = makeTopology();
      const operator = await plainChannel();
      const broker = open();
      broker.declare(topology);
      const { seen, texts } = record(broker, api, async ({ body }) => {
        if (seen.length === 1) {
          if (part === 'exchange') await operator.deleteExchange(exchange);
          else await operator.deleteQueue(part === 'api queue' ? api : success);
        }
        return { successors: [outgoing(results, body)] };
      });

      await broker.publish([outgoing(api, 'first')]);
      await untilReady(broker, success, 1);
      await broker.publish([outgoing({ exchange, routingKey: 'job' }, 'second')]);
      await untilReady(broker, success, 2);

      expect(texts()).toEqual(['first', 'second']);
      expect(await scanTexts(broker, success)).toEqual(['first', 'second']);
    },
  );

  test('get a binding back even when another binding hides its loss', async () => {
    const { success, exchange, topology, results } = makeTopology();
    const broker = open();
    broker.declare(topology);
    await broker.stats(success);
    const operator = await plainChannel();
    const { queue: audit } = await operator.assertQueue(uniqueName('audit'), { exclusive: true });
    await operator.bindQueue(audit, exchange, '#');
    await operator.deleteQueue(success);
    await operator.assertQueue(success);

    await waitFor(async () => {
      await broker.publish([outgoing(results, 'result')]);
      return (await operator.checkQueue(success)).messageCount > 0;
    });
    expect(await scanTexts(broker, success, 1)).toEqual(['result']);
  });
});
