import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { nextHop } from '../../src/broker/rabbitmq/ladder.js';
import { describeRabbitMq, rabbitMqUrl } from '../support/rabbitmq.js';
import {
  makeTopology,
  outgoing,
  record,
  scanTexts,
  untilReady,
  useRabbitMq,
} from '../support/rabbitmq-fixture.js';
import { waitFor } from '../support/wait-for.js';

const YEAR_MS = 365 * 24 * 3_600_000;

test('the ladder serves any delay in few hops, never early and at most 250 ms late', () => {
  const delaysMs = fc.oneof(
    fc.integer({ min: 1, max: 5_000 }),
    fc.integer({ min: 1, max: YEAR_MS }),
  );
  const served = fc.property(delaysMs, (delayMs) => {
    let [remainingMs, hops, hop] = [delayMs, 0, undefined];
    while (!hop?.last) {
      hop = nextHop(remainingMs, []);
      remainingMs -= hop.waitMs;
      hops++;
    }
    return remainingMs <= 0 && remainingMs >= -250 && hops <= 64;
  });
  expect(fc.check(served, { seed: 1, numRuns: 1_000 }).counterexample).toBeNull();
});

describeRabbitMq('delays in wait queues', () => {
  const { open, plainChannel } = useRabbitMq(rabbitMqUrl);

  test('end in the order of their due times, never early, with the headers that were sent', async () => {
    const { name, api, topology } = makeTopology({ usualDelaysMs: [700] });
    const broker = open();
    broker.declare(topology);
    const { seen, texts } = record(broker, api);
    const headers = { 'x-delay': 700, 'x-retries': 1 };
    const sentAt = Date.now();

    const delaysMs = [YEAR_MS, 120_000, 3_500, 700];
    await broker.publish(
      delaysMs.map((delayMs) => outgoing(api, String(delayMs), { delayMs, headers })),
    );

    await waitFor(() => seen.length === 2);
    expect(texts()).toEqual(['700', '3500']);
    for (const each of seen) {
      expect(each.at - sentAt).toBeGreaterThanOrEqual(Number(each.text));
      expect(each.headers).toEqual(headers);
    }
    const observer = open();
    observer.declare(topology);
    expect(await observer.waiting(name)).toBe(2);
  });

  test('survive the deletion of a wait queue', async () => {
    const { name, api, topology } = makeTopology({ usualDelaysMs: [50] });
    const broker = open();
    broker.declare(topology);
    await broker.publish([outgoing(api, 'first', { delayMs: 50 })]);
    await untilReady(broker, api, 1);
    await (await plainChannel()).deleteQueue(`${name}.wait.50ms`);

    await broker.publish([outgoing(api, 'second', { delayMs: 50 })]);

    await untilReady(broker, api, 2);
    expect(await scanTexts(broker, api)).toEqual(['first', 'second']);
  });

  test('keep a message whose queue is deleted while it waits', async () => {
    const { name, api, topology } = makeTopology({ usualDelaysMs: [1_000] });
    const [producer, operator] = [open(), await plainChannel()];
    producer.declare(topology);
    await producer.publish([outgoing(api, 'job', { delayMs: 1_000 })]);
    await operator.deleteQueue(api);
    await producer.close();
    await waitFor(async () => (await operator.checkQueue(`${name}.relay`)).messageCount === 1);

    const worker = open();
    worker.declare(topology);
    const { seen, texts } = record(worker, api);

    await waitFor(() => seen.length);
    expect(texts()).toEqual(['job']);
  });

  test('are refused for a queue that is not listed as delayed', async () => {
    const { dead, topology } = makeTopology();
    const broker = open();
    broker.declare(topology);

    await expect(broker.publish([outgoing(dead, '', { delayMs: 1 })])).rejects.toThrow(
      /no topology lists/,
    );
  });
});
