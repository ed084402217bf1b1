// Each sets up its own broker, and gives `publish(jobs)`, `start(env)`, `results()` and, if the
// broker is a process, its `server`.
import amqp from 'amqplib';
import { Queue } from 'bullmq';
import { freePort } from '../../test/support/rabbitmq-node.js';
import { ownRabbitMq, setUpQueuePro } from './queuepro.js';
import { launch, pathOf, until } from './rig.js';

const queuePro =
  (driver) =>
  async (rig, { retryDelayMs, hooks }) => {
    const service = await setUpQueuePro(rig, driver, retryDelayMs && { x_delay: retryDelayMs });
    if (!hooks) return service;
    const args = ['--import', pathOf('workers/async-hooks.js'), pathOf('../dist/main.js'), 'start'];
    return { ...service, start: (env) => service.start(env, args) };
  };

const bullMq =
  (callbacks) =>
  async (rig, { retryDelayMs = 120_000 }) => {
    const port = await freePort();
    const redis = launch(rig, 'redis-server', [
      '--bind',
      '127.0.0.1',
      '--port',
      port,
      '--appendonly',
      'yes',
      '--save',
      '',
    ]);
    await until(() => redis.output().includes('Ready to accept'));
    const queue = new Queue('calls', { connection: { host: '127.0.0.1', port } });
    rig.after(() => queue.close());
    const opts = { attempts: 5, backoff: { type: 'fixed', delay: retryDelayMs } };
    return {
      server: redis,
      publish: (jobs) => queue.addBulk(jobs.map((data) => ({ name: 'call', data, opts }))),
      results: () => queue.getCompletedCount(),
      start: (env) =>
        launch(rig, process.execPath, [pathOf('workers/bullmq.js'), port, callbacks], env),
    };
  };

const onRabbitMq = (worker, messageOf) => async (rig) => {
  const server = await ownRabbitMq(rig);
  const connection = await amqp.connect(server.url);
  rig.after(() => connection.close());
  const channel = await connection.createConfirmChannel();
  for (const queue of ['calls', 'results']) await channel.assertQueue(queue);
  return {
    server,
    publish(jobs) {
      for (const data of jobs) {
        channel.sendToQueue('calls', Buffer.from(JSON.stringify(messageOf(data))), {
          persistent: true,
        });
      }
      return channel.waitForConfirms();
    },
    results: async () => (await channel.checkQueue('results')).messageCount,
    start: (env) => launch(rig, process.execPath, [pathOf(worker), server.url], env),
  };
};

export const CONTENDERS = {
  rabbitmq: { title: 'QueuePro on RabbitMQ', setUp: queuePro('rabbitmq') },
  embedded: { title: 'QueuePro, embedded', setUp: queuePro('embedded') },
  bullmq: { title: 'BullMQ + undici, callback inline', setUp: bullMq('inline') },
  'bullmq-queued': { title: 'BullMQ + undici, callback queued', setUp: bullMq('queued') },
  nest: {
    title: 'Nest RMQ + axios',
    setUp: onRabbitMq('workers/nest-rmq.js', (data) => ({ pattern: 'call', data })),
  },
  bare: {
    title: 'A bare amqplib + undici loop',
    setUp: onRabbitMq('workers/bare-loop.js', (job) => job),
  },
};
