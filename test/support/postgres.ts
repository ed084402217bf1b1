import { afterAll, beforeAll } from '@jest/globals';
import pg from 'pg';
import { OUTBOX_SCHEMA } from '../../src/outbox/schema.js';
import { afterTest } from './app.js';
import { describeWhen } from './optional.js';
import { postgresInstalled, startPostgres } from './postgres-cluster.js';
import { uniqueName } from './rabbitmq.js';
import { waitFor } from './wait-for.js';

let cluster;

/** For suites that use `createDatabase()`. Each has a private PostgreSQL. */
export function describePostgres(title, body) {
  describeWhen(postgresInstalled, 'PostgreSQL (initdb and postgres) to be installed')(title, () => {
    beforeAll(async () => {
      cluster = await startPostgres();
    });
    afterAll(() => cluster?.stop());
    body();
  });
}

async function connect(url) {
  const client = new pg.Client(url);
  await client.connect();
  afterTest(() => client.end());
  return client;
}

/** A new database with `schema` applied. Its connections are closed after the test. */
export async function createDatabase(schema = OUTBOX_SCHEMA) {
  const name = uniqueName('outbox');
  await (await connect(cluster.url)).query(`CREATE DATABASE ${name}`);
  const { href: url } = new URL(name, cluster.url);
  const client = await connect(url);
  await client.query(schema);
  const query = async (sql, values?) => (await client.query(sql, values)).rows;
  return {
    url,
    query,
    connect: () => connect(url),
    rows: () => query('SELECT * FROM queuepro_outbox ORDER BY position'),
    /** Inserts as any language would, and resolves with the rows' ids. Text goes as it is. */
    async insert(payload, { consumer = 'test', topic = null, count = 1 } = {}) {
      const text = typeof payload === 'string' ? payload : JSON.stringify(payload);
      const rows = await query(
        `INSERT INTO queuepro_outbox (consumer, topic, payload)
         SELECT $1, $2, $3 FROM generate_series(1, $4) RETURNING id`,
        [topic ? null : consumer, topic, text, count],
      );
      return rows.map(({ id }) => id);
    },
    emptied: () =>
      waitFor(async () => (await query('SELECT FROM queuepro_outbox LIMIT 1')).length === 0, {
        what: 'the outbox to be empty',
      }),
  };
}
