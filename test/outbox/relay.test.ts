import { readFileSync } from 'node:fs';
import { silentLog } from '../../src/log.js';
import { Engine } from '../../src/nest/engine.js';
import { startRelay } from '../../src/outbox/relay.js';
import { OUTBOX_SCHEMA } from '../../src/outbox/schema.js';
import { afterTest, describeEachDriver, startApp, target } from '../support/app.js';
import { createDatabase, describePostgres } from '../support/postgres.js';
import { uniqueName } from '../support/rabbitmq.js';
import { waitFor } from '../support/wait-for.js';

const INSERT = `INSERT INTO queuepro_outbox (consumer, payload) VALUES ('test', $1)`;

const startService = (driver, { url }, config = {}, consumer = {}) =>
  startApp(driver, { consumer, config: { outbox: { url }, ...config } });
const pathsOf = (partner) => partner.calls.map(({ url }) => url);
const idsOf = (partner) => partner.calls.map(({ headers }) => headers['idempotency-key']);

describePostgres('the outbox relay', () => {
  describeEachDriver('sending', (driver) => {
    test('runs a committed job with its digits and key order, under the id of its row', async () => {
      const [database, partner] = [await createDatabase(), await target()];
      const app = await startService(driver, database);
      const body = '{"z":12345678901234567890.10,"a":1e2,"é":"😀"}';
      const [id] = await database.insert(`{"url":"${partner.url}","job_id":null,"body":${body}}`);

      expect(await app.results()).toMatchObject([{ job_id: id }]);
      expect(partner.calls).toMatchObject([{ body, headers: { 'idempotency-key': id } }]);
      await database.emptied();
    });

    test('publishes events in order under their row ids, with or without a subscriber', async () => {
      const [database, topic] = [await createDatabase(), uniqueName('topic')];
      const { broker } = await startService(driver, database, { topics: [topic] });
      await database.insert('"unheard"', { topic });
      await database.emptied();

      const heard = [];
      await broker.listen((message) => heard.push(message), { exchange: topic, routingKey: '' });
      const ids = await database.insert('{"b":1.0,"a":2}', { topic, count: 50 });
      await waitFor(() => heard.length === 50);
      expect(heard.map(({ properties }) => properties.messageId)).toEqual(ids);
      expect(String(heard[0].body)).toBe('{"b":1.0,"a":2}');
      await database.emptied();
      await waitFor(async () => (await broker.stats('queuepro.outbox.sink')).ready === 0);
    });
  });

  test('sends a row that commits late, and never one that rolls back', async () => {
    const [database, partner] = [await createDatabase(), await target()];
    await startService('embedded', database);
    const [late, undone] = [await database.connect(), await database.connect()];
    for (const [path, client] of Object.entries({ late, undone })) {
      await client.query('BEGIN');
      await client.query(INSERT, [{ url: `${partner.url}/${path}` }]);
    }
    await database.insert({ url: `${partner.url}/prompt`, job_id: 'mine' });
    await waitFor(() => partner.calls.length > 0);
    expect(idsOf(partner)).toEqual(['mine']);

    await undone.query('ROLLBACK');
    await late.query('COMMIT');
    await waitFor(() => partner.calls.length > 1);
    await database.emptied();
    expect(pathsOf(partner)).toEqual(['/prompt', '/late']);
  });

  test('sends each row once when two relays share the table', async () => {
    const database = await createDatabase();
    const start = () => startService('embedded', database, {}, { consume: false });
    const apps = [await start(), await start()];
    const ids = await database.insert({ url: 'http://127.0.0.1/' }, { count: 5000 });
    await database.emptied();

    const queued = await Promise.all(apps.map((app) => app.messagesIn(app.queues.api)));
    const sent = queued.flat().map(({ body }) => JSON.parse(body).job_id);
    expect(sent.sort()).toEqual(ids.sort());
    expect(queued.map(({ length }) => length)).not.toContain(0);
  });

  test('sets bad rows aside without their secrets, and takes one back once mended', async () => {
    const [database, partner] = [await createDatabase(), await target()];
    await database.insert({ url: 'ftp://user:hunter2@host/', authentication: 'user:hunter2' });
    await database.insert('{"authentication": hunter2}');
    await database.insert({ url: partner.url, body: 'x'.repeat(5000) });
    await database.insert({ url: partner.url, headers: { 'nul\0': 'x' } });
    await database.insert('not JSON', { topic: 'news' });
    await database.insert({ url: `${partner.url}/good` });
    const config = { topics: ['news'] };
    const app = await startService('embedded', database, config, { max_job_size: '4KiB' });

    await app.results();
    await waitFor(async () => (await database.rows()).every(({ error }) => error));
    const rows = await database.rows();
    const errors = rows.map(({ error }) => error);
    expect(errors).toEqual([
      expect.stringMatching(/^invalid: url /),
      expect.stringMatching(/^invalid: .*not valid JSON/),
      expect.stringMatching(/^invalid: the payload is 50\d\d bytes, over the 4096/),
      expect.stringMatching(/^invalid: headers/),
      expect.stringMatching(/^invalid: .*not valid JSON/),
    ]);
    expect(app.lines).toContainEqual(expect.objectContaining({ level: 'warn', rows: 4 }));
    expect(JSON.stringify([errors, app.lines])).not.toContain('hunter2');

    await database.query('UPDATE queuepro_outbox SET error = NULL, payload = $1 WHERE id = $2', [
      { url: `${partner.url}/mended` },
      rows[0].id,
    ]);
    await app.results(2);
    expect(pathsOf(partner)).toEqual(['/good', '/mended']);
  });

  test('marks rows it does not know, which a service that knows them still takes', async () => {
    const [database, partner] = [await createDatabase(), await target()];
    const [id] = await database.insert({ url: partner.url }, { consumer: 'billing' });
    await database.insert('1', { topic: 'typo' });
    await database.query(
      `INSERT INTO queuepro_outbox (consumer, payload, version) VALUES ('test', $1, 2)`,
      [{ url: partner.url }],
    );
    await database.query(`UPDATE queuepro_outbox SET created_at = now() - interval '1 minute'`);
    await startService('embedded', database);
    await waitFor(async () => (await database.rows()).every(({ error }) => error));
    expect((await database.rows()).map(({ error }) => error)).toEqual([
      'unknown: no relay has taken it; is consumer billing configured?',
      'unknown: no relay has taken it; is topic typo configured?',
      'unknown: its version is 2, not 1; upgrade QueuePro',
    ]);

    await startService('embedded', database, { 'billing-consumer': { consume: true } });
    await waitFor(async () => partner.calls.length > 0 && (await database.rows()).length === 2);
    expect(idsOf(partner)).toEqual([id]);
  });

  test('sets aside a row that the broker refuses for good', async () => {
    const database = await createDatabase();
    const { broker, settings } = (await startApp('embedded')).nest.get(Engine);
    const consumers = [{ ...settings.consumers[0], apiQueue: 'undeclared' }];
    const relay = startRelay(database, { broker, consumers, topics: [], log: silentLog });
    afterTest(() => relay.close());
    await database.insert({ url: 'http://127.0.0.1/' });
    expect(await waitFor(async () => (await database.rows())[0].error)).toMatch(
      /^refused: .*undeclared/,
    );
  });

  test('bounds a batch in bytes', async () => {
    const database = await createDatabase();
    await database.insert('x'.repeat(3_000_000), { count: 5 });
    const { lines } = await startService('embedded', database);
    const batches = () => lines.filter(({ rows }) => rows).map(({ rows }) => rows);
    await waitFor(() => batches().reduce((sum, rows) => sum + rows, 0) === 5);
    expect(batches()).toEqual([2, 2, 1]);
  });

  test('reads a version 1 table, over which the schema can be run again', async () => {
    const partner = await target();
    const fixture = readFileSync(new URL('version-1.sql', import.meta.url), 'utf8');
    const database = await createDatabase(fixture.replace('TARGET_URL', partner.url));
    await database.query(OUTBOX_SCHEMA);
    await (await startService('embedded', database)).results();
    expect(idsOf(partner)).toEqual(['7d1f0c52-5b0e-4c57-9a55-0d6f3c1e8b21']);
  });
});
