import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { queuesOf } from '../../src/consumer/queues.js';
import { Engine } from '../../src/nest/engine.js';
import { QueueProModule } from '../../src/nest/queuepro.module.js';
import { describeRabbitMq, rabbitMqUrl, uniqueName } from './rabbitmq.js';
import { startTarget } from './target.js';
import { waitFor } from './wait-for.js';

@Module({})
class TestModule {}

/** Runs `define(driver)` as one suite for each broker. */
export function describeEachDriver(title, define) {
  describe(`${title}, on the embedded broker`, () => define('embedded'));
  describeRabbitMq(`${title}, on RabbitMQ`, () => define('rabbitmq'));
}

const cleanUps = [];

/** Runs after the test, latest first. */
export function afterTest(cleanUp) {
  cleanUps.push(cleanUp);
}

afterEach(async () => {
  for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
});

/** `startTarget`, closed after the test. */
export async function target(answer?) {
  const started = await startTarget(answer);
  afterTest(() => started.close());
  return started;
}

export function brokerConfig(driver) {
  if (driver === 'rabbitmq') return { url: rabbitMqUrl() };
  const directory = mkdtempSync(join(tmpdir(), 'queuepro-test-'));
  afterTest(() => rmSync(directory, { recursive: true, force: true }));
  return { url: 'embedded', data_dir: directory };
}

/** The `test-consumer` block, with queues of its own and a short delay. */
export function consumerConfig(keys = {}) {
  const name = uniqueName('app');
  const names = { api_queue: `${name}_api`, success_queue: `${name}_success`, exchange: name };
  return { ...names, x_delay: 50, consume: true, ...keys };
}

/** QueuePro in this process, with one consumer named `test`. It is closed after the test. */
export async function startApp(
  driver,
  { consumer = {}, config = {}, providers = [], serve = false } = {},
) {
  const lines = [];
  const method = (level) => (fields, message) => lines.push({ level, ...fields, message });
  const log = Object.fromEntries(
    ['debug', 'info', 'warn', 'error'].map((level) => [level, method(level)]),
  );
  const fullConfig = {
    broker: brokerConfig(driver),
    'test-consumer': consumerConfig(consumer),
    shutdown_timeout: '1s',
    ...config,
    server: { port: 0, ...config.server },
  };
  const nest = await NestFactory.createApplicationContext(
    {
      module: TestModule,
      imports: [QueueProModule.forRoot({ config: fullConfig, log, serve })],
      providers,
    },
    { logger: false, abortOnError: false },
  );
  afterTest(() => nest.close());
  const { broker, workers, settings } = nest.get(Engine);
  await waitFor(() => workers.every((worker) => worker.isConsuming));
  const queues = queuesOf(settings.consumers.find(({ name }) => name === 'test'));

  const messagesIn = async (queue) => {
    const messages = [];
    await broker.scan(queue, (message) => (messages.push(message), 'keep'));
    return messages;
  };
  const waitForMessages = async (queue, count) => {
    await waitFor(async () => (await broker.stats(queue)).ready >= count, {
      what: `${count} in ${queue}`,
    });
    return messagesIn(queue);
  };
  return {
    nest,
    broker,
    queues,
    config: fullConfig,
    lines,
    url: `http://127.0.0.1:${lines.find((line) => line.port)?.port}`,
    messagesIn,
    /** Publishes as a raw producer does: unchecked. Text and bytes go as they are. */
    publish: (jobs, headers = {}, properties = {}) =>
      broker.publish(
        (Array.isArray(jobs) ? jobs : [jobs]).map((job) => ({
          to: { queue: queues.api },
          body: Buffer.from(
            typeof job === 'string' || Buffer.isBuffer(job) ? job : JSON.stringify(job),
          ),
          headers,
          properties,
        })),
      ),
    /** Waits for `count` results and parses them. */
    results: async (count = 1) =>
      (await waitForMessages(queues.success, count)).map(({ body }) => JSON.parse(body)),
    deadLetters: (count = 1) => waitForMessages(queues.dead, count),
  };
}
