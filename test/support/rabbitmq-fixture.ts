import { afterEach } from '@jest/globals';
import { connect } from 'amqplib';
import { RabbitMqBroker } from '../../src/broker/rabbitmq/rabbitmq-broker.js';
import { uniqueName } from './rabbitmq.js';
import { waitFor } from './wait-for.js';

export const outgoing = (to, text, more = {}) => ({
  to: typeof to === 'string' ? { queue: to } : to,
  body: Buffer.from(text),
  headers: {},
  properties: {},
  ...more,
});

/** Call in a `describe`. What its functions open is closed after each test. */
export function useRabbitMq(defaultUrl) {
  const cleanUps = [];
  afterEach(async () => {
    for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
  });

  /** The driver, with the lines that it logs. */
  function open(options = {}) {
    const lines = [];
    const write = (fields, message) => lines.push(`${message} ${JSON.stringify(fields)}`);
    const broker = new RabbitMqBroker(
      {
        driver: 'rabbitmq',
        urls: [defaultUrl()],
        delayMode: 'queues',
        queueType: 'classic',
        ...options,
      },
      { debug: write, info: write, warn: write, error: write },
    );
    cleanUps.push(() => broker.close());
    return Object.assign(broker, { lines });
  }

  /** A channel of another client. */
  async function plainChannel() {
    const connection = (await connect(defaultUrl())).on('error', () => undefined);
    cleanUps.push(() => connection.close().catch(() => undefined));
    return (await connection.createConfirmChannel()).on('error', () => undefined);
  }

  return { open, plainChannel, afterTest: (cleanUp) => cleanUps.push(cleanUp) };
}

/** A small topology of a consumer, under fresh names. */
export function makeTopology(more = {}) {
  const name = uniqueName('driver');
  const [api, success, dead, exchange] = ['api', 'success', 'dead', 'x'].map((s) => `${name}.${s}`);
  const bindings = [
    { queue: api, routingKey: 'job' },
    { queue: success, routingKey: 'result' },
  ];
  const topology = {
    name,
    queues: [{ name: api, delayed: true }, { name: success }, { name: dead }],
    exchanges: [{ name: exchange, type: 'jobs', bindings }],
    ...more,
  };
  return {
    name,
    api,
    success,
    dead,
    exchange,
    topology,
    results: { exchange, routingKey: 'result' },
  };
}

/** Consumes `queue`, and lists each delivery with its text and time of arrival. */
export function record(broker, queue, settle = () => ({ successors: [] }), window = 64) {
  const seen = [];
  const subscription = broker.consume(queue, window, async (delivery) => {
    seen.push({ delivery, text: String(delivery.body), headers: delivery.headers, at: Date.now() });
    return settle(delivery);
  });
  return { seen, subscription, texts: () => seen.map(({ text }) => text) };
}

export function untilReady(broker, queue, count) {
  const reached = async () => (await broker.stats(queue).catch(() => undefined))?.ready === count;
  return waitFor(reached, { what: `${count} messages in ${queue}` });
}

export async function scanTexts(broker, queue, limit = Infinity) {
  const texts = [];
  await broker.scan(queue, ({ body }) => (texts.push(String(body)) < limit ? 'keep' : 'stop'));
  return texts;
}
