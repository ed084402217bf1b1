// Measures the outbox on a private PostgreSQL: node bench/outbox.js [AMQP URL]
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import pg from 'pg';
import { OUTBOX_SCHEMA, writeJob } from '../dist/outbox/index.js';
import { startPostgres } from '../test/support/postgres-cluster.js';

const BACKLOG_ROWS = 30_000;
const IDLE_SAMPLES = 300;
const MAIN = fileURLToPath(new URL('../dist/main.js', import.meta.url));
const brokerUrl = process.argv[2] ?? 'embedded';

/** Run at the end, latest first. */
const cleanUps = [];

async function startPartner() {
  const server = createServer((request, response) => {
    partner.calls++;
    request.resume();
    response.end('ok');
  }).listen({ port: 0, host: '127.0.0.1', backlog: 4096 });
  await once(server, 'listening');
  cleanUps.push(() => server.close().closeAllConnections());
  const partner = { server, calls: 0, url: `http://127.0.0.1:${server.address().port}/` };
  return partner;
}

/** Returns the function that stops it. */
function startQueuePro(directory, databaseUrl, { consume }) {
  const config = {
    broker: { url: brokerUrl },
    server: { port: 0 },
    outbox: { url: databaseUrl },
    'outboxbench-consumer': { consume, success_retention: '1m' },
  };
  writeFileSync(join(directory, 'application.yml'), JSON.stringify(config));
  const child = spawn(process.execPath, [MAIN, 'start', '--config', 'application.yml'], {
    cwd: directory,
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  const exited = once(child, 'close');
  const stop = async () => {
    child.kill();
    await exited;
  };
  cleanUps.push(stop);
  return stop;
}

/** From just before the commit to the call's arrival. */
async function timeOneJobMs(client, partner) {
  await client.query('BEGIN');
  await writeJob(client, 'outboxbench', { url: partner.url });
  const called = once(partner.server, 'request', { signal: AbortSignal.timeout(30_000) });
  const start = performance.now();
  await Promise.all([client.query('COMMIT'), called]);
  return performance.now() - start;
}

async function measureIdle(client, partner) {
  const timesMs = [];
  while (timesMs.length < IDLE_SAMPLES) {
    // A random pause keeps the commits out of step with the relay's polling.
    await sleep(20 + Math.random() * 40);
    timesMs.push(await timeOneJobMs(client, partner));
  }
  timesMs.sort((a, b) => a - b);
  const at = (share) => timesMs[Math.ceil(share * IDLE_SAMPLES) - 1].toFixed(1);
  console.log(`idle, commit to call: p50 ${at(0.5)} ms, p99 ${at(0.99)} ms (target: under 50)`);
}

async function until(isDone) {
  const deadline = performance.now() + 120_000;
  while (!(await isDone())) {
    if (performance.now() > deadline) throw new Error('Gave up after 2 minutes');
    await sleep(25);
  }
}

/** Commits `rows` jobs at once, and resolves with their number a second until `isDone`. */
async function rateOf(client, partner, rows, isDone) {
  await client.query(
    `INSERT INTO queuepro_outbox (consumer, payload)
     SELECT 'outboxbench', $1 FROM generate_series(1, $2)`,
    [{ url: partner.url, body: { plan: 'gold' } }, rows],
  );
  const start = performance.now();
  await until(isDone);
  return Math.round((rows * 1000) / (performance.now() - start));
}

try {
  const postgres = await startPostgres();
  cleanUps.push(postgres.stop);
  const client = new pg.Client(postgres.url);
  await client.connect();
  cleanUps.push(() => client.end());
  await client.query(OUTBOX_SCHEMA);
  const partner = await startPartner();
  const directory = mkdtempSync(join(tmpdir(), 'queuepro-bench-'));
  cleanUps.push(() => rmSync(directory, { recursive: true }));
  const isEmpty = async () => !(await client.query('SELECT FROM queuepro_outbox LIMIT 1')).rowCount;
  const called = (count) => () => partner.calls >= count;

  const stopRelay = startQueuePro(directory, postgres.url, { consume: false });
  // The first row waits for start-up.
  await rateOf(client, partner, 1, isEmpty);
  const relayed = await rateOf(client, partner, BACKLOG_ROWS, isEmpty);
  console.log(`relay alone, table to broker: ${relayed} rows/s (target: 5000)`);
  await stopRelay();

  startQueuePro(directory, postgres.url, { consume: true });
  await until(called(1 + BACKLOG_ROWS));
  await measureIdle(client, partner);
  const run = await rateOf(client, partner, BACKLOG_ROWS, called(partner.calls + BACKLOG_ROWS));
  console.log(`relay and worker in one process, table to call: ${run} jobs/s`);
} finally {
  for (const cleanUp of cleanUps.reverse()) await cleanUp();
}
