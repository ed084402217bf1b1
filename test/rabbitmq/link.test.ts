import { expect, test } from '@jest/globals';
import { BrokerUnavailableError } from '../../src/broker/broker.js';
import { startLinkProxy } from '../support/link-proxy.js';
import { describeRabbitMq, freePort, rabbitMqUrl } from '../support/rabbitmq.js';
import {
  makeTopology,
  outgoing,
  record,
  scanTexts,
  untilReady,
  useRabbitMq,
} from '../support/rabbitmq-fixture.js';
import { waitFor } from '../support/wait-for.js';

describeRabbitMq('the link to RabbitMQ', () => {
  const { open, plainChannel, afterTest } = useRabbitMq(rabbitMqUrl);

  async function throughProxy() {
    const proxy = await startLinkProxy(rabbitMqUrl());
    afterTest(() => proxy.close());
    return { proxy, broker: open({ urls: [proxy.url] }) };
  }

  test('names a wrong password as that, without showing it', async () => {
    const url = Object.assign(new URL(rabbitMqUrl()), { username: 'guest', password: 'pa55-w0rd' });
    const broker = open({ urls: [url.href] });

    await waitFor(() => broker.problem?.includes('wrong user name or password'));
    expect([broker.problem, broker.description, ...broker.lines].join()).not.toContain('pa55-w0rd');
  });

  test('names a missing virtual host', async () => {
    const broker = open({ urls: [new URL('/absent', rabbitMqUrl()).href] });

    expect(await waitFor(() => broker.problem?.match(/refused the virtual host/))).toBeTruthy();
  });

  test('waits for a broker that is down at the start, and says why once', async () => {
    const { api, topology } = makeTopology();
    const { proxy, broker } = await throughProxy();
    proxy.down();
    broker.declare(topology);
    const { subscription, seen, texts } = record(broker, api);

    const calls = [
      broker.publish([outgoing(api, 'early')]),
      broker.stats(api),
      broker.listen(() => {}),
      broker.scan(api, () => 'keep'),
    ];
    for (const { reason } of await Promise.allSettled(calls)) {
      expect(reason).toBeInstanceOf(BrokerUnavailableError);
    }
    expect(broker.problem).toMatch(/unreachable/);
    expect(new Set(broker.lines).size).toBe(broker.lines.length);
    expect(subscription.active).toBe(false);

    proxy.restore();
    await waitFor(() => subscription.active && !broker.problem);
    await broker.publish([outgoing(api, 'late')]);
    await waitFor(() => seen.length);
    expect(texts()).toEqual(['late']);
  });

  test('goes on to the next URL of a list', async () => {
    const { api, topology } = makeTopology();
    const broker = open({ urls: [`amqp://127.0.0.1:${await freePort()}`, rabbitMqUrl()] });
    broker.declare(topology);

    await broker.publish([outgoing(api, 'job')]);
    expect(await scanTexts(broker, api)).toEqual(['job']);
  });

  test('loses nothing when it is cut again and again under load', async () => {
    const { api, success, topology, results } = makeTopology();
    const direct = open();
    direct.declare(topology);
    await direct.publish(Array.from({ length: 1500 }, (_, n) => outgoing(api, String(n))));
    const stored = record(direct, success);
    const { proxy, broker } = await throughProxy();
    broker.declare(topology);

    const { seen } = record(broker, api, ({ body, headers }) => {
      if ([500, 1400, 2300].includes(seen.length)) proxy.cut();
      const retry = outgoing(api, body, { headers: { 'x-retries': 1 }, delayMs: 400 });
      return { successors: [headers['x-retries'] ? outgoing(results, body) : retry] };
    });

    await waitFor(() => new Set(stored.texts()).size === 1500);
    expect(seen[499].delivery.revoked).toBe(true);
  });

  test('notices silence, revokes what it held, and resumes', async () => {
    const { api, success, topology } = makeTopology();
    const { proxy, broker } = await throughProxy();
    broker.declare(topology);
    const { seen, subscription } = record(broker, api, ({ redelivered }) => {
      if (!redelivered) proxy.silence();
      return { successors: [outgoing(success, 'result')] };
    });
    await waitFor(() => subscription.active);
    (await plainChannel()).sendToQueue(api, Buffer.from('job'));

    await waitFor(() => seen[0]?.delivery.revoked && broker.problem);
    expect(subscription.active).toBe(false);
    proxy.restore();

    await untilReady(broker, success, 1);
    expect(seen).toHaveLength(2);
  });

  test('closes while it is silent, and fails what was in flight', async () => {
    const { api, topology } = makeTopology();
    const { proxy, broker } = await throughProxy();
    broker.declare(topology);
    const { subscription } = record(broker, api);
    await waitFor(() => subscription.active);
    proxy.silence();
    const pending = broker.publish([outgoing(api, 'job')]).catch((error) => error);

    await broker.close();

    expect(await pending).toBeInstanceOf(BrokerUnavailableError);
    expect(subscription.active).toBe(false);
  });

  test.each([0, 1, 2, 3, 5, 8])(
    'leaves no connection when closed %i ticks after it starts',
    async (ticks) => {
      const { proxy, broker } = await throughProxy();
      broker.declare(makeTopology().topology);
      for (let tick = 0; tick < ticks; tick++) await new Promise(setImmediate);

      await broker.close();

      await waitFor(() => proxy.openSockets() === 0, { timeoutMs: 8_000 });
      expect(broker.problem).toMatch(/has been closed/);
    },
  );

  test('keeps a listener and its name through a cut', async () => {
    const { topology, results } = makeTopology();
    const { proxy, broker } = await throughProxy();
    broker.declare(topology);
    const heard = new Set();
    const listener = await broker.listen(({ body }) => heard.add(String(body)), results);
    proxy.cut();
    await waitFor(() => broker.problem);

    const producer = await plainChannel();
    await waitFor(() => {
      producer.sendToQueue(listener.queue, Buffer.from('by name'));
      producer.publish(results.exchange, results.routingKey, Buffer.from('by binding'));
      return heard.size === 2;
    });
    await listener.close();
    await expect(producer.checkQueue(listener.queue)).rejects.toThrow(/NOT.FOUND/);
  });
});
