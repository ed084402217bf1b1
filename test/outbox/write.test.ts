import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import pg from 'pg';
import { InvalidJobError, writeEvent, writeJob } from '../../src/outbox/index.js';
import { startApp, target } from '../support/app.js';
import { createDatabase, describePostgres } from '../support/postgres.js';
import { waitFor } from '../support/wait-for.js';

const url = 'http://127.0.0.1/';
const node = (args, env = {}) =>
  promisify(execFile)(process.execPath, args, { env: { ...process.env, ...env } });

describePostgres('writing to the outbox', () => {
  test('shares the fate of the transaction, through a client or a query function', async () => {
    const database = await createDatabase();
    const client = await database.connect();
    await client.query('BEGIN');
    await writeJob(client, 'test', { url });
    await client.query('ROLLBACK');

    await client.query('BEGIN');
    const jobId = await writeJob(client, "o'brien", `{"url":"${url}","body":1.10}`);
    const eventId = await writeEvent((sql, values) => client.query(sql, values), 'news', 'hi');
    expect(await database.rows()).toEqual([]);
    await client.query('COMMIT');
    expect(await database.rows()).toMatchObject([
      { id: jobId, consumer: "o'brien", payload: `{"url":"${url}","body":1.10}` },
      { id: eventId, topic: 'news', payload: '"hi"' },
    ]);
  });

  test("returns a job's own id, however it is spelled", async () => {
    const client = await (await createDatabase()).connect();
    expect(await writeJob(client, 'test', { url, job_id: 'order-1' })).toBe('order-1');
    expect(await writeJob(client, 'test', { url, jobId: 7 })).toBe('7');
  });

  test('refuses a pool, a job that is no object, a bad id and a row with no single destination', async () => {
    const database = await createDatabase();
    const client = await database.connect();
    await expect(
      writeJob(new pg.Pool({ connectionString: database.url }), 'test', { url }),
    ).rejects.toThrow('got a pg Pool');
    for (const job of ['{', [], { url, job_id: ' padded' }]) {
      await expect(writeJob(client, 'test', job)).rejects.toThrow(InvalidJobError);
    }
    await expect(
      client.query(`INSERT INTO queuepro_outbox (payload) VALUES ('1')`),
    ).rejects.toThrow('needs_either_consumer_or_topic');
    expect(await database.rows()).toEqual([]);
  });

  test('the example signs a member up and has the partner called', async () => {
    const [database, partner] = [await createDatabase(''), await target()];
    const env = { DATABASE_URL: database.url };
    const { stdout } = await node(['examples/outbox/sign-up.js', partner.url], env);
    const config = { outbox: { url: database.url }, 'membership-consumer': { consume: true } };
    await startApp('embedded', { config });

    const [call] = await waitFor(() => partner.calls.length > 0 && partner.calls);
    expect(stdout).toContain(call.headers['idempotency-key']);
    expect([JSON.parse(call.body)]).toEqual(await database.query('SELECT * FROM members'));
  });
});

test('queuepro/outbox loads no other package', async () => {
  const hook = `export function resolve(name, context, next) {
    if (!/^(node:|\\.|queuepro)/.test(name)) throw new Error('loaded ' + name);
    return next(name, context);
  }`;
  const script = `
    (await import('node:module')).register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(hook)}`)});
    console.log(typeof (await import('queuepro/outbox')).writeJob);`;
  expect((await node(['--input-type=module', '-e', script])).stdout).toBe('function\n');
});
