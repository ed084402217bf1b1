import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, afterEach, beforeEach, describe, expect, test } from '@jest/globals';
import { BrokerUnavailableError, WINDOW_BYTES } from '../../src/broker/broker.js';
import { openBroker } from '../../src/broker/open-broker.js';
import { silentLog } from '../../src/log.js';
import { deleteDeclaredQueues } from '../support/rabbitmq-leftovers.js';
import { describeRabbitMq, rabbitMqUrl, uniqueName } from '../support/rabbitmq.js';
import { waitFor } from '../support/wait-for.js';

const DONE = { successors: [] };
const YEAR_MS = 365 * 24 * 3600 * 1000;

const text = (message) => message.body.toString();
const numbered = (count) => Array.from({ length: count }, (_, index) => String(index));

function outgoing(to, body, extra = {}) {
  const address = typeof to === 'string' ? { queue: to } : to;
  return { to: address, body: Buffer.from(body), headers: {}, properties: {}, ...extra };
}

function gate() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return { open, opened };
}

/** What every driver promises. `options` is called once the driver's server, if any, is up. */
function brokerContract(options) {
  let broker, opened, name, inbox, outbox, jobs;

  const topology = () => ({
    name,
    queues: [{ name: inbox, delayed: true }, { name: outbox }],
    exchanges: [
      {
        name: jobs,
        type: 'jobs',
        bindings: [
          { queue: inbox, routingKey: inbox },
          { queue: outbox, routingKey: outbox },
        ],
      },
    ],
    usualDelaysMs: [200],
  });

  async function open() {
    const another = await openBroker(options(), silentLog);
    opened.push(another);
    another.declare(topology());
    return another;
  }

  function collect(queue, from = broker, window = 100) {
    const seen = [];
    from.consume(queue, window, async (delivery) => {
      seen.push(delivery);
      return DONE;
    });
    return seen;
  }

  async function contents(queue, from = broker) {
    const bodies = [];
    await from.scan(queue, (message) => {
      bodies.push(text(message));
      return 'keep';
    });
    return bodies;
  }

  const send = (queue, bodies) => broker.publish(bodies.map((body) => outgoing(queue, body)));
  const untilReady = (queue, count, from = broker) =>
    waitFor(async () => (await from.stats(queue)).ready === count, {
      what: `${count} ready in ${queue}`,
    });

  /** A delivery that was not settled would come back, ahead of a new message. */
  async function expectSettled(subscription) {
    await subscription.stop();
    await broker.close();
    broker = await open();
    await send(inbox, ['marker']);
    const seen = [];
    const reader = broker.consume(inbox, 100, async (delivery) => (seen.push(delivery), DONE));
    await waitFor(() => seen.length > 0);
    await reader.stop();
    expect(seen.map(text)).toEqual(['marker']);
  }

  beforeEach(async () => {
    name = uniqueName('contract');
    [inbox, outbox, jobs] = ['inbox', 'outbox', 'jobs'].map((part) => `${name}.${part}`);
    opened = [];
    broker = await open();
  });

  afterEach(async () => {
    await Promise.all(opened.map((each) => each.close()));
    if (options().urls) await deleteDeclaredQueues(options().urls[0]);
  });

  describe('publishing', () => {
    test('delivers the body, headers and properties as they were sent', async () => {
      const body = Buffer.from(Array.from({ length: 100_000 }, (_, index) => index % 256));
      const headers = {
        text: 'żółć "quoted" 🙂',
        empty: '',
        count: 3,
        negative: -70_000,
        fraction: 0.25,
        time: 1_800_000_000_000,
        yes: true,
        no: false,
        nested: { list: [1, 'two', { three: true }] },
      };
      const properties = {
        contentType: 'application/octet-stream',
        correlationId: 'c-1',
        messageId: 'm-1',
        replyTo: 'somewhere',
      };
      await broker.publish([outgoing(inbox, body, { headers, properties })]);
      const seen = collect(inbox);
      const delivery = await waitFor(() => seen[0]);

      expect(delivery.body.equals(body)).toBe(true);
      expect(delivery.headers).toEqual(headers);
      expect(delivery.properties).toEqual(properties);
      expect([delivery.redelivered, delivery.persistent, delivery.revoked]).toEqual([
        false,
        true,
        false,
      ]);
    });

    test('keeps messages, in order, for a broker that is opened later', async () => {
      const bodies = ['', ...numbered(200)];
      await send(inbox, bodies);
      await broker.close();
      // A window that has to grow makes a quorum queue take back what is in transit.
      const seen = collect(inbox, await open(), 8);
      await waitFor(() => seen.length === bodies.length);
      expect(seen.map(text)).toEqual(bodies);
    });

    test('routes a jobs exchange by key', async () => {
      await broker.publish([outgoing({ exchange: jobs, routingKey: outbox }, 'a')]);
      expect(await contents(outbox)).toEqual(['a']);
      expect(await contents(inbox)).toEqual([]);
    });

    test('routes a fanout exchange to every binding, whatever the key', async () => {
      const exchange = `${name}.fanout`;
      const bindings = [inbox, outbox].map((queue) => ({ queue, routingKey: '' }));
      broker.declare({
        name: exchange,
        queues: [{ name: inbox }, { name: outbox }],
        exchanges: [{ name: exchange, type: 'fanout', bindings }],
      });
      await broker.publish([outgoing({ exchange, routingKey: 'any' }, 'a')]);
      expect([await contents(inbox), await contents(outbox)]).toEqual([['a'], ['a']]);
    });

    // One test, because a driver may take seconds over each refusal.
    test('never drops an unroutable message, be it published, a successor or a replay', async () => {
      const astray = { successors: [outgoing(`${name}.missing`, 'astray')] };
      let handled = false;
      await broker.publish([outgoing(inbox, 'consumed'), outgoing(outbox, 'scanned')]);
      broker.consume(inbox, 1, async () => {
        handled = true;
        return astray;
      });
      await waitFor(() => handled);
      const outcomes = await Promise.allSettled([
        broker.publish(astray.successors),
        broker.scan(outbox, () => astray),
        send(outbox, ['bystander']),
      ]);
      expect(outcomes.map(({ status }) => status)).toEqual(['rejected', 'rejected', 'fulfilled']);

      await broker.close();
      broker = await open();
      await untilReady(inbox, 1);
      await untilReady(outbox, 2);
    });

    test('drops an unroutable best-effort message, and delivers the rest', async () => {
      const bestEffort = { bestEffort: true };
      await broker.publish([
        outgoing(`${name}.missing`, 'a', bestEffort),
        outgoing({ exchange: jobs, routingKey: 'nobody' }, 'b', bestEffort),
        outgoing(outbox, 'c', bestEffort),
        outgoing({ exchange: `${name}.gone`, routingKey: '' }, 'd', bestEffort),
        outgoing(inbox, 'e'),
      ]);
      await untilReady(outbox, 1);
      expect([await contents(outbox), await contents(inbox)]).toEqual([['c'], ['e']]);
    });

    test('adopts a queue that exists with other settings', async () => {
      await send(outbox, ['a']);
      const another = await openBroker(options(), silentLog);
      opened.push(another);
      another.declare({ name, queues: [{ name: outbox, messageTtlMs: 1 }], exchanges: [] });
      await another.publish([outgoing(outbox, 'b')]);
      expect(await contents(outbox, another)).toEqual(['a', 'b']);
    });

    test('has no problem while it works, and refuses once closed', async () => {
      await send(outbox, ['a']);
      expect(broker.problem).toBeUndefined();
      expect(broker.description).toMatch(/^[^@]+$/);
      await broker.close();
      await expect(send(outbox, ['b'])).rejects.toBeInstanceOf(BrokerUnavailableError);
    });
  });

  describe('settling', () => {
    test.each([
      ['an ack', false],
      ['a reject', true],
    ])('replaces a delivery by its successors on %s', async (_, reject) => {
      await send(inbox, ['a']);
      const subscription = broker.consume(inbox, 1, async () => ({
        successors: [outgoing(outbox, 'b'), outgoing(outbox, 'c')],
        reject,
      }));
      await untilReady(outbox, 2);
      await expectSettled(subscription);
      expect(await contents(outbox)).toEqual(['b', 'c']);
    });

    test('starts next once the successors are stored, and settles by its outcome', async () => {
      const observer = await open();
      let storedBeforeNext;
      await send(inbox, ['a']);
      const subscription = broker.consume(inbox, 1, async () => ({
        successors: [outgoing(outbox, 'first')],
        next: async () => {
          storedBeforeNext = await contents(outbox, observer);
          return { successors: [outgoing(outbox, 'second')] };
        },
      }));
      await untilReady(outbox, 2);
      expect(storedBeforeNext).toEqual(['first']);
      await expectSettled(subscription);
    });

    test('still holds the delivery while next runs', async () => {
      let started = false;
      await send(inbox, ['a']);
      broker.consume(inbox, 1, async () => ({
        successors: [outgoing(outbox, 'b')],
        next: () => {
          started = true;
          return gate().opened;
        },
      }));
      await waitFor(() => started);
      await broker.close();
      const seen = collect(inbox, await open());
      expect((await waitFor(() => seen[0])).redelivered).toBe(true);
    });

    test.each([
      ['the handler', (fail) => fail()],
      ['next', async (fail) => ({ successors: [], next: fail })],
    ])('delivers again, after a pause, when %s rejects', async (_, failIn) => {
      const tries = [];
      await send(inbox, ['a']);
      broker.consume(inbox, 1, async ({ redelivered }) => {
        tries.push({ redelivered, at: performance.now() });
        return tries.length > 1 ? DONE : failIn(() => Promise.reject(new Error('broken')));
      });
      await waitFor(() => tries.length === 2);
      expect(tries.map(({ redelivered }) => redelivered)).toEqual([false, true]);
      expect(tries[1].at - tries[0].at).toBeGreaterThan(50);
    });

    test('takes back unsettled deliveries on close, and marks only those', async () => {
      const held = [];
      await send(inbox, numbered(4));
      broker.consume(inbox, 2, (delivery) => {
        held.push(delivery);
        return gate().opened;
      });
      await waitFor(() => held.length === 2);
      await broker.close();
      expect(held.map(({ revoked }) => revoked)).toEqual([true, true]);

      const seen = collect(inbox, await open());
      await waitFor(() => seen.length === 4);
      const marked = seen.filter(({ redelivered }) => redelivered);
      expect(marked.map(text).sort()).toEqual(['0', '1']);
    });
  });

  describe('subscriptions', () => {
    test('hand out at most a window of unsettled deliveries', async () => {
      const release = gate();
      let [running, most, finished] = [0, 0, 0];
      await send(inbox, numbered(20));
      broker.consume(inbox, 3, async () => {
        most = Math.max(most, ++running);
        await release.opened;
        running--;
        finished++;
        return DONE;
      });
      await waitFor(() => running >= 3);
      await untilReady(inbox, 17);
      release.open();
      await waitFor(() => finished === 20);
      expect(most).toBe(3);
    });

    test('hold hundreds of small deliveries while others flow past', async () => {
      await send(inbox, [...Array(400).fill('held'), ...numbered(1000)]);
      const passed = [];
      broker.consume(inbox, 512, async (delivery) => {
        if (text(delivery) === 'held') await gate().opened;
        passed.push(text(delivery));
        return DONE;
      });
      await waitFor(() => passed.length >= 1000);
      expect(passed.sort()).toEqual(numbered(1000).sort());
    });

    test('hand out only so many bytes when large messages follow small ones', async () => {
      const large = Buffer.alloc(WINDOW_BYTES / 8);
      const release = gate();
      let [running, most, finished] = [0, 0, 0];
      await send(inbox, numbered(300));
      for (let sent = 0; sent < 20; sent++) await send(inbox, [large]);
      await send(inbox, Array(100).fill('held'));
      let held = 0;
      broker.consume(inbox, 512, async ({ body }) => {
        if (body.length === large.length) {
          most = Math.max(most, ++running);
          await release.opened;
          running--;
          finished++;
        } else if (String(body) === 'held') {
          held++;
          await gate().opened;
        }
        return DONE;
      });
      await waitFor(() => running >= 8);
      await waitFor(async () => (await broker.stats(inbox)).ready > 0);
      release.open();
      await waitFor(() => finished === 20 && held === 100);
      expect(most).toBe(8);
    });

    test('replace a delivery whose successor can never be stored as onRefused says', async () => {
      const headers = { unencodable: 1n << 80n, huge: 'h'.repeat(100_000) };
      let handled = 0;
      await send(inbox, ['job']);
      const subscription = broker.consume(
        inbox,
        1,
        async () => (handled++, { successors: [outgoing(outbox, 'result', { headers })] }),
        async (delivery, cause) => ({
          successors: [outgoing(outbox, `${text(delivery)}: ${cause}`)],
          reject: true,
        }),
      );
      await untilReady(outbox, 1);
      expect(await contents(outbox)).toEqual([expect.stringMatching(/^job: .*(JSON|encoded)/)]);
      expect(handled).toBe(1);
      await expectSettled(subscription);
    });

    test('share a queue without sharing a message', async () => {
      const seen = [collect(inbox), collect(inbox, await open())];
      await waitFor(async () => (await broker.stats(inbox)).consumers === 2);
      await send(inbox, numbered(500));
      await waitFor(() => seen.flat().length >= 500);
      expect(seen.flat().map(text).sort()).toEqual(numbered(500).sort());
    });

    test('stop without losing a burst of acks that come out of order', async () => {
      // A quorum queue drops them only now and then.
      for (let round = 0; round < 5; round++) {
        const releases = [];
        await send(inbox, numbered(200));
        const hold = () => new Promise((resolve) => releases.push(() => resolve(DONE)));
        const subscription = broker.consume(inbox, 512, hold);
        await waitFor(() => releases.length === 200);
        const stopping = subscription.stop();
        await untilReady(inbox, 0);
        for (const release of releases.slice(1)) release();
        setImmediate(releases[0]);
        await stopping;
        await expectSettled(subscription);
      }
    });

    test('stop by settling what they hold and taking no more', async () => {
      const release = gate();
      const seen = [];
      await send(inbox, ['a', 'b']);
      const subscription = broker.consume(inbox, 1, async (delivery) => {
        seen.push(text(delivery));
        await release.opened;
        return { successors: [outgoing(outbox, 'done')] };
      });
      await waitFor(() => seen.length === 1 && subscription.active);

      let stopped = false;
      const stopping = subscription.stop().then(() => (stopped = true));
      await untilReady(inbox, 1);
      expect(stopped).toBe(false);
      release.open();
      await stopping;

      expect(subscription.active).toBe(false);
      expect(await contents(outbox)).toEqual(['done']);
      expect(await contents(inbox)).toEqual(['b']);
      expect(seen).toEqual(['a']);
    });

    test('are counted in stats, beside the messages that nobody holds', async () => {
      await send(inbox, numbered(5));
      await untilReady(inbox, 5);
      expect(await broker.stats(inbox)).toEqual({ ready: 5, consumers: 0 });
      broker.consume(inbox, 2, () => gate().opened);
      await untilReady(inbox, 3);
      expect(await (await open()).stats(inbox)).toEqual({ ready: 3, consumers: 1 });
    });
  });

  describe('time', () => {
    test('never ends a delay early, nor keeps a short one behind a long one', async () => {
      const delays = [YEAR_MS, 60_000, 700, 200, 33, 1];
      const elapsed = new Map();
      await untilReady(inbox, 0);
      const startedAt = performance.now();
      broker.consume(inbox, 10, async (delivery) => {
        elapsed.set(Number(text(delivery)), performance.now() - startedAt);
        return DONE;
      });
      await broker.publish(delays.map((delayMs) => outgoing(inbox, `${delayMs}`, { delayMs })));
      await waitFor(() => elapsed.size >= 4);

      expect([...elapsed.keys()].sort((a, b) => a - b)).toEqual([1, 33, 200, 700]);
      for (const [delayMs, elapsedMs] of elapsed) expect(elapsedMs).toBeGreaterThanOrEqual(delayMs);
    });

    test('serves a delay after its sender has gone, and adds no headers', async () => {
      const sent = { headers: { try: 2 }, properties: { messageId: 'm-1' } };
      await broker.publish([outgoing(inbox, 'a', { ...sent, delayMs: 200 })]);
      await broker.close();
      const seen = collect(inbox, await open());
      const { headers, properties, redelivered } = await waitFor(() => seen[0]);
      expect({ headers, properties, redelivered }).toEqual({ ...sent, redelivered: false });
    });

    test('counts delayed messages as waiting, not ready', async () => {
      const hidden = options().delayMode === 'plugin';
      await broker.publish(
        numbered(3).map((body) => outgoing(inbox, body, { delayMs: 3_600_000 })),
      );
      await waitFor(async () => (await broker.waiting(name)) === (hidden ? undefined : 3));
      expect((await broker.stats(inbox)).ready).toBe(0);
    });

    test('drops a message that is unread when it expires', async () => {
      await broker.publish([
        outgoing(outbox, 'brief', { expiresMs: 50 }),
        outgoing(outbox, 'lasting', { expiresMs: 600_000 }),
      ]);
      await untilReady(outbox, 1);
      await waitFor(async () => (await contents(outbox)).length === 1);
      expect(await contents(outbox)).toEqual(['lasting']);
    });

    test("drops what outlives its queue's message TTL", async () => {
      const brief = `${name}.brief`;
      broker.declare({ name: brief, queues: [{ name: brief, messageTtlMs: 50 }], exchanges: [] });
      await send(brief, ['a']);
      await untilReady(brief, 0);
      expect(await contents(brief)).toEqual([]);
    });
  });

  describe('listeners', () => {
    test('hear what another broker sends to their queue', async () => {
      const heard = [];
      const listener = await broker.listen((message) => heard.push(message));
      const extra = { bestEffort: true, properties: { correlationId: 'c-1' } };
      await (await open()).publish([outgoing(listener.queue, 'reply', extra)]);
      const message = await waitFor(() => heard[0]);
      expect([text(message), message.properties]).toEqual(['reply', extra.properties]);
    });

    test('each hear a copy of what goes to their source, and take nothing away', async () => {
      const source = { exchange: jobs, routingKey: outbox };
      const [here, there] = [[], []];
      await broker.listen((message) => here.push(text(message)), source);
      await (await open()).listen((message) => there.push(text(message)), source);
      await broker.publish([
        outgoing({ exchange: jobs, routingKey: inbox }, 'other'),
        outgoing(source, 'result'),
      ]);
      await waitFor(() => here.length > 0 && there.length > 0);
      expect([here, there, await contents(outbox)]).toEqual([['result'], ['result'], ['result']]);
    });

    test('leave no queue behind when they, or their broker, close', async () => {
      const owner = await open();
      const listeners = await Promise.all([broker, owner].map((each) => each.listen(() => {})));
      await Promise.all(listeners.map(({ queue }) => send(queue, ['a'])));
      await Promise.all([listeners[0].close(), owner.close()]);
      await Promise.all(
        listeners.map(async ({ queue }) => {
          const refusal = await waitFor(() => send(queue, ['b']).catch((error) => error));
          expect(refusal.message).toContain(queue);
        }),
      );
    });
  });

  describe('scanning', () => {
    test('visits oldest first, and leaves what it keeps in its place', async () => {
      await send(outbox, numbered(300));
      expect(await contents(outbox)).toEqual(numbered(300));
      await untilReady(outbox, 300);
      expect(await contents(outbox)).toEqual(numbered(300));
    });

    test('ends at stop, and keeps that message too', async () => {
      const visited = [];
      await send(outbox, numbered(5));
      await broker.scan(outbox, (message) => (visited.push(text(message)) < 2 ? 'keep' : 'stop'));
      expect(visited).toEqual(['0', '1']);
      await untilReady(outbox, 5);
      expect(await contents(outbox)).toEqual(numbered(5));
    });

    test('replaces a message by its successors, or by nothing', async () => {
      await send(outbox, ['keep', 'move', 'drop']);
      const steps = { keep: 'keep', move: { successors: [outgoing(inbox, 'moved')] }, drop: DONE };
      await broker.scan(outbox, (message) => steps[text(message)]);
      await untilReady(outbox, 1);
      expect([await contents(outbox), await contents(inbox)]).toEqual([['keep'], ['moved']]);
    });

    test('does not visit what arrives after it starts', async () => {
      let visits = 0;
      await send(outbox, numbered(100));
      await broker.scan(outbox, () => ({ successors: [outgoing(outbox, `again ${visits++}`)] }));
      expect(visits).toBe(100);
    });

    test('replays each message once when two scans run together', async () => {
      const replayed = [];
      const replay = (message) => {
        replayed.push(text(message));
        return { successors: [outgoing(inbox, message.body)] };
      };
      await send(outbox, numbered(200));
      await Promise.all([broker, await open()].map((each) => each.scan(outbox, replay)));
      expect(replayed.sort()).toEqual(numbered(200).sort());
      await untilReady(inbox, 200);
    });

    test('rejects and keeps the message when the visitor throws', async () => {
      await send(outbox, ['a']);
      await expect(broker.scan(outbox, () => JSON.parse('{'))).rejects.toThrow(/JSON/);
      await untilReady(outbox, 1);
    });
  });
}

describe('embedded broker', () => {
  const dataDir = join(tmpdir(), `queuepro-contract-${randomUUID()}`);
  afterAll(() => rmSync(dataDir, { recursive: true, force: true }));
  brokerContract(() => ({ driver: 'embedded', dataDir }));
});

for (const queueType of ['classic', 'quorum']) {
  describeRabbitMq(`RabbitMQ with ${queueType} queues`, () => {
    brokerContract(() => ({
      driver: 'rabbitmq',
      urls: [rabbitMqUrl()],
      delayMode: 'queues',
      queueType,
    }));
  });
}

const pluginUrl = process.env.QUEUEPRO_TEST_PLUGIN_URL;
(pluginUrl ? describe : describe.skip)('RabbitMQ with the delayed-message plugin', () => {
  brokerContract(() => ({
    driver: 'rabbitmq',
    urls: [pluginUrl],
    delayMode: 'plugin',
    queueType: 'classic',
  }));
});
