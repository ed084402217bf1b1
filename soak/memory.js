// node soak/memory.js [rabbitmq] [embedded]. Linux only: it reads a worker's peak from /proc.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { waitFor } from '../test/support/wait-for.js';
import { Site } from './site.js';

const MIB = 1024 * 1024;
const PATIENCE = { timeoutMs: 600_000 };
/** Memory has levelled off by then, and the rest of a backlog would only take time. */
const SAMPLE_JOBS = 30_000;
const LARGE_RESPONSE = Buffer.alloc(MIB, 'x');

const heard = { calls: 0, probeAt: undefined };
const partner = createServer((request, response) => {
  if (request.url === '/probe') heard.probeAt = performance.now();
  request.resume().on('end', () => {
    heard.calls++;
    response.end(request.url === '/large' ? LARGE_RESPONSE : 'ok');
  });
});
await once(partner.listen({ port: 0, host: '127.0.0.1', backlog: 4096 }), 'listening');
const url = `http://127.0.0.1:${partner.address().port}`;
const small = { url, body: { plan: 'gold' } };
const largest = { url: `${url}/large`, body: 'x'.repeat(8 * MIB - 200) };

const CASES = {
  idle: (site) => work(site, 0),
  '100,000 queued': (site) => queued(site, SAMPLE_JOBS, [small, 100_000]),
  '1,000,000 queued': (site) => queued(site, SAMPLE_JOBS, [small, 1_000_000]),
  '100,000 waiting': (site) => waiting(site, 100_000),
  '1,000,000 waiting': (site) => waiting(site, 1_000_000),
  '2,000 responses of 1 MiB': (site) => queued(site, 2000, [{ url: `${url}/large` }, 2000]),
  '200 jobs of 8 MiB, responses of 1 MiB': (site) => queued(site, 200, [largest, 200]),
  'the same behind 2,000 small jobs': (site) => queued(site, 2200, [small, 2000], [largest, 200]),
};

async function fill(site, job, count) {
  const batchSize = job === largest ? 1 : 2000;
  for (let sent = 0; sent < count; sent += batchSize)
    await site.enqueue(Array(batchSize).fill(job));
}

async function work(site, calls) {
  heard.calls = 0;
  site.workers[0].start();
  await waitFor(async () => (await site.isReady()) && heard.calls >= calls, PATIENCE);
}

async function queued(site, calls, ...backlog) {
  for (const [job, count] of backlog) await fill(site, job, count);
  await work(site, calls);
}

/** The worker takes each job and puts it away. Then a short delay must not be held up by them. */
async function waiting(site, count) {
  await fill(site, { ...small, delay: '2h' }, count);
  await work(site, 0);
  await waitFor(async () => (await site.client.stats(site.queues.api)).ready === 0, PATIENCE);
  heard.probeAt = undefined;
  const sentAt = performance.now();
  await site.enqueue([{ url: `${url}/probe`, delay: '1s' }]);
  const tookMs = Math.round((await waitFor(() => heard.probeAt, PATIENCE)) - sentAt);
  const onTime = tookMs >= 1000 && tookMs <= 2000;
  if (!onTime) process.exitCode = 1;
  return `; a 1 s delay took ${tookMs} ms${onTime ? '' : ', which is NOT on time'}`;
}

function peakMib(pid) {
  const [, kib] = /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'));
  return Math.round(kib / 1024);
}

let site;
for (const signal of ['SIGINT', 'SIGTERM']) {
  process.once(signal, () => site.close().finally(() => process.exit(1)));
}
const brokers = process.argv.length > 2 ? process.argv.slice(2) : ['rabbitmq', 'embedded'];
for (const broker of brokers) {
  for (const [name, run] of Object.entries(CASES)) {
    site = new Site();
    try {
      await site.open(broker, 1, { x_delay: '1s' });
      const remark = (await run(site)) ?? '';
      console.log(`${broker}, ${name}: peak RSS ${peakMib(site.workers[0].pid)} MiB${remark}`);
    } finally {
      await site.close();
    }
  }
}
partner.close();
