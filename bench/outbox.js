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

const BACKLOG_ROWS = 50_000;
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

function startQueuePro(databaseUrl) {
  const directory = mkdtempSync(join(tmpdir(), 'queuepro-bench-'));
  const config = {
    broker: { url: brokerUrl },
    server: { port: 0 },
    outbox: { url: databaseUrl },
    'outboxbench-consumer': { success_retention: '1m' },
  };
  writeFileSync(join(directory, 'application.yml'), JSON.stringify(config));
  const child = spawn(process.execPath, [MAIN, 'start', '--config', 'application.yml'], {
    cwd: directory,
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  const exited = once(child, 'close');
  cleanUps.push(async () => {
    child.kill();
    await exited;
    rmSync(directory, { recursive: true });
  });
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

async function measureBacklog(client, partner) {
  const lastCall = partner.calls + BACKLOG_ROWS;
  await client.query(
    `INSERT INTO queuepro_outbox (consumer, payload) SELECT 'outboxbench', $1 FROM generate_series(1, $2)`,
    [{ url: partner.url, body: { plan: 'gold' } }, BACKLOG_ROWS],
  );
  const start = performance.now();
  const rateUntil = async (isDone) => {
    while (!(await isDone())) {
      if (performance.now() - start > 120_000) throw new Error('The backlog took over 2 minutes');
      await sleep(50);
    }
    return Math.round((BACKLOG_ROWS * 1000) / (performance.now() - start));
  };
  const isEmpty = async () => !(await client.query('SELECT FROM queuepro_outbox LIMIT 1')).rowCount;
  console.log(`backlog, table to broker: ${await rateUntil(isEmpty)} rows/s (target: 5000)`);
  console.log(`backlog, table to call: ${await rateUntil(() => partner.calls >= lastCall)} jobs/s`);
}

try {
  const postgres = await startPostgres();
  cleanUps.push(postgres.stop);
  const client = new pg.Client(postgres.url);
  await client.connect();
  cleanUps.push(() => client.end());
  await client.query(OUTBOX_SCHEMA);
  const partner = await startPartner();
  startQueuePro(postgres.url);

  // The first job waits for start-up.
  await timeOneJobMs(client, partner);
  await measureIdle(client, partner);
  await measureBacklog(client, partner);
} finally {
  for (const cleanUp of cleanUps.reverse()) await cleanUp();
}
