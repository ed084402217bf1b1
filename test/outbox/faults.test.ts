import { rmSync } from 'node:fs';
import { connect } from 'amqplib';
import { OUTBOX_SCHEMA } from '../../src/outbox/schema.js';
import {
  afterTest,
  brokerConfig,
  consumerConfig,
  describeEachDriver,
  startApp,
  target,
} from '../support/app.js';
import { startLinkProxy } from '../support/link-proxy.js';
import { createDatabase, describePostgres } from '../support/postgres.js';
import { describeRabbitMq, rabbitMqUrl, uniqueName } from '../support/rabbitmq.js';
import { spawnService, writeConfig } from '../support/service-process.js';
import { waitFor } from '../support/wait-for.js';

const UNCALLED_JOB = { url: 'http://127.0.0.1/' };

const saying = ({ lines }, text) => lines.filter(({ message }) => message.includes(text));
const said = (app, text) => waitFor(() => saying(app, text).length > 0, { what: text });

async function proxyTo(url) {
  const proxy = await startLinkProxy(url);
  afterTest(() => proxy.close());
  return proxy;
}

async function amqpChannel() {
  const connection = await connect(rabbitMqUrl());
  afterTest(() => connection.close());
  return connection.createChannel();
}

describePostgres('the outbox relay under faults', () => {
  test('names the command that creates a missing table, and starts once it exists', async () => {
    const [{ url, query, insert }, partner] = [await createDatabase(''), await target()];
    const app = await startApp('embedded', { config: { outbox: { url } } });
    await said(app, 'queuepro outbox schema');
    await query(OUTBOX_SCHEMA);
    await insert({ url: partner.url });
    await app.results();
    expect(saying(app, 'queuepro outbox schema')).toHaveLength(1);
  });

  test.each(['down', 'silence'])(
    'tells once of a database outage (%s), and recovers',
    async (fault) => {
      const [database, partner] = [await createDatabase(), await target()];
      const proxy = await proxyTo(database.url);
      const url = proxy.url.replace('@', ':hunter2@');
      const app = await startApp('embedded', { config: { outbox: { url } } });
      await database.insert({ url: partner.url });
      await database.emptied();

      proxy[fault]();
      await database.insert({ url: partner.url });
      await said(app, 'Cannot use the outbox');
      proxy.restore();
      await app.results(2);
      await said(app, 'The outbox works again');
      expect(saying(app, 'Cannot use the outbox')).toHaveLength(1);
      expect(JSON.stringify(app.lines)).not.toContain('hunter2');
    },
  );

  test('sends nothing that it has no right to delete', async () => {
    const [database, role] = [await createDatabase(), uniqueName('role')];
    await database.query(`CREATE ROLE ${role} LOGIN`);
    await database.query(`GRANT SELECT, UPDATE ON queuepro_outbox TO ${role}`);
    await database.insert(UNCALLED_JOB);
    const config = { outbox: { url: database.url.replace('postgres@', `${role}@`) } };
    const app = await startApp('embedded', { config, consumer: { consume: false } });
    await said(app, 'Cannot use the outbox');
    await database.query(`GRANT DELETE ON queuepro_outbox TO ${role}`);
    await database.emptied();
    expect(await app.messagesIn(app.queues.api)).toHaveLength(1);
  });

  test('lets the process end while the database is silent', async () => {
    const database = await createDatabase();
    const proxy = await proxyTo(database.url);
    const service = await startService({ outbox: { url: proxy.url } }).ready();
    await waitFor(() => proxy.openSockets() > 0);
    proxy.silence();
    expect(await service.stop()).toBe(0);
    expect(service.lines.join()).not.toContain('Cannot use the outbox');
  });

  describeRabbitMq('on RabbitMQ', () => {
    test('keeps jobs and events that were sent but never confirmed', async () => {
      const [database, partner, topic] = [await createDatabase(), await target(), uniqueName()];
      const proxy = await proxyTo(rabbitMqUrl());
      const app = await startApp('rabbitmq', {
        config: { broker: { url: proxy.url }, outbox: { url: database.url }, topics: [topic] },
      });
      await database.insert('"opens the channel"', { topic });
      await database.emptied();
      const channel = await amqpChannel();
      const { queue } = await channel.assertQueue('', { exclusive: true });
      await channel.bindQueue(queue, topic, '');

      proxy.silence();
      const [eventId] = await database.insert('1', { topic });
      const [jobId] = await database.insert({ url: partner.url });
      const unlocked = 'SELECT FROM queuepro_outbox WHERE xmax = 0';
      await waitFor(async () => (await database.query(unlocked)).length === 0);
      proxy.down();
      await said(app, 'Outbox rows wait');
      expect(await database.rows()).toMatchObject([{ error: null }, { error: null }]);

      proxy.restore();
      await database.emptied();
      expect((await channel.get(queue)).properties.messageId).toBe(eventId);
      expect(await app.results()).toMatchObject([{ job_id: jobId }]);
      expect(saying(app, 'Outbox rows wait')).toHaveLength(1);
    });

    test('serves other consumers while the queue of one is full', async () => {
      const [database, partner] = [await createDatabase(), await target()];
      const full = consumerConfig({ consume: false });
      const limits = { 'x-max-length': 0, 'x-overflow': 'reject-publish' };
      await (await amqpChannel()).assertQueue(full.api_queue, { arguments: limits });
      await database.insert(UNCALLED_JOB, { consumer: 'full', count: 3 });
      const config = { outbox: { url: database.url }, 'full-consumer': full };
      const app = await startApp('rabbitmq', { config });

      await database.insert({ url: partner.url });
      await app.results();
      await waitFor(async () => (await database.rows()).length === 3);
      expect((await database.rows()).map(({ error }) => error)).toEqual([null, null, null]);
    });
  });

  describeEachDriver('killed under load', (driver) => {
    test('loses no row, and a row that is sent twice keeps its id', async () => {
      const database = await createDatabase();
      const ids = await database.insert(UNCALLED_JOB, { count: 6000 });
      const config = {
        broker: brokerConfig(driver),
        'test-consumer': consumerConfig({ consume: false }),
      };
      const app = await startApp(driver, { config });
      const relayConfig = { ...config, outbox: { url: database.url } };
      const queued = async () => (await app.broker.stats(app.queues.api)).ready;

      // This lock lets a batch be claimed and confirmed, and stops it at the worst moment.
      await database.query(`
        CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql
          AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN OLD; END';
        CREATE TRIGGER hold BEFORE DELETE ON queuepro_outbox FOR EACH ROW EXECUTE FUNCTION hold();
        SELECT pg_advisory_lock(1)`);
      const first = startService(relayConfig);
      await waitFor(async () => (await queued()) >= 1000);
      await first.stop('SIGKILL');
      await database.query('SELECT pg_advisory_unlock(1)');

      const second = startService(relayConfig);
      await waitFor(async () => (await queued()) > 2500);
      await second.stop('SIGKILL');

      startService(relayConfig);
      await database.emptied();
      const sent = (await app.messagesIn(app.queues.api)).map(
        ({ body }) => JSON.parse(body).job_id,
      );
      expect([...new Set(sent)].sort()).toEqual(ids.sort());
      expect(sent.length).toBeGreaterThan(ids.length);
    });
  });
});

function startService(config) {
  const files = writeConfig({
    broker: { url: 'embedded' },
    'test-consumer': consumerConfig(),
    ...config,
  });
  const service = spawnService(files);
  afterTest(async () => {
    await service.stop('SIGKILL');
    rmSync(files.directory, { recursive: true, force: true });
  });
  return service;
}
