// Stores a member and the job that tells a partner, both or neither. From this folder:
//   export DATABASE_URL=postgres://localhost/shop
//   node sign-up.js http://localhost:8080/members
//   npx queuepro start --config application.yml
import pg from 'pg';
import { OUTBOX_SCHEMA, writeJob } from 'queuepro/outbox';

const partnerUrl = process.argv[2];
const client = new pg.Client(process.env.DATABASE_URL);
await client.connect();

// An application would do this in a migration.
await client.query(OUTBOX_SCHEMA);
await client.query('CREATE TABLE IF NOT EXISTS members (id serial PRIMARY KEY, plan text)');

await client.query('BEGIN');
const { rows } = await client.query(`INSERT INTO members (plan) VALUES ('gold') RETURNING *`);
const jobId = await writeJob(client, 'membership', { url: partnerUrl, body: rows[0] });
await client.query('COMMIT');

console.log(`Member ${rows[0].id} is stored, and job ${jobId} will tell the partner`);
await client.end();
