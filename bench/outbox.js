// The outbox on a private PostgreSQL. Usage: node bench/outbox.js [rabbitmq|embedded]
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { OUTBOX_SCHEMA, writeJob } from '../dist/outbox/index.js';
import { startPostgres } from '../test/support/postgres-cluster.js';
import { jobOf } from './rig/jobs.js';
import { DRIVERS, setUpQueuePro } from './rig/queuepro.js';
import { chosen, now, percentile, startTargets, until, withRig } from './rig/rig.js';

const IDLE_SAMPLES = 200;

async function setUp(rig, driver, consumer) {
  const postgres = await startPostgres();
  rig.after(postgres.stop);
  const client = new pg.Client(postgres.url);
  await client.connect();
  rig.after(() => client.end());
  await client.query(OUTBOX_SCHEMA);
  const service = await setUpQueuePro(rig, driver, consumer, { outbox: { url: postgres.url } });
  service.start();
  await service.ready();
  return client;
}

async function relayRates(rig, driver) {
  const client = await setUp(rig, driver, { consume: false });
  const rates = {};
  for (const rows of [30_000, 300_000]) {
    await client.query(
      "INSERT INTO queuepro_outbox (consumer, payload) SELECT 'membership', $1 FROM generate_series(1, $2)",
      [jobOf(0, ['http://127.0.0.1:1']), rows],
    );
    const startedAt = now();
    await until(async () => !(await client.query('SELECT FROM queuepro_outbox LIMIT 1')).rowCount);
    rates[`rows/s of ${rows}`] = Math.round((rows * 1000) / (now() - startedAt));
  }
  return rates;
}

async function idleLatency(rig, driver) {
  const client = await setUp(rig, driver, {});
  const targets = startTargets(rig);
  const [origin] = await targets.open('all', {});
  for (let index = 0; index < IDLE_SAMPLES; index++) {
    // A random pause keeps the commits out of step with the relay's polling.
    await sleep(20 + Math.random() * 40);
    await writeJob(client, 'membership', { url: `${origin}/call/${index}/${now()}` });
  }
  await until(async () => (await targets.seen('all')).calls === IDLE_SAMPLES);
  return { 'idle p99 to call, ms': Math.round(percentile(await targets.latenciesMs('all'), 0.99)) };
}

const rows = {};
for (const driver of chosen(DRIVERS)) {
  rows[driver] = {
    ...(await withRig((rig) => relayRates(rig, driver))),
    ...(await withRig((rig) => idleLatency(rig, driver))),
  };
}
console.table(rows);
