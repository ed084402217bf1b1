// Fans one topic out to 1,000 WebSocket subscribers while jobs run on the same worker.
// Usage: node bench/topics.js [AMQP_URL]    (SECONDS_PER_PHASE=5 by default)
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createHistogram } from 'node:perf_hooks';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { WebSocket } from 'ws';

const SUBSCRIBERS = 1000;
const RATES = [0, 10, 100, 500];
const PHASE_MS = Number(process.env.SECONDS_PER_PHASE ?? 5) * 1000;
const PATIENCE_MS = 30_000;
const TOPIC = 'queuepro_bench_topic';
const MAIN = fileURLToPath(new URL('../dist/main.js', import.meta.url));
const brokerUrl = process.argv[2] ?? 'embedded';

const record = (histogram, sinceMs) =>
  histogram.record(Math.ceil((performance.now() - sinceMs) * 1000));
const percentileMs = (histogram, percent) =>
  histogram.count ? Number((histogram.percentile(percent) / 1000).toFixed(1)) : '-';

function startWorker(directory) {
  const file = join(directory, 'application.yml');
  const config = {
    broker: { url: brokerUrl },
    server: { port: 0 },
    topics: [TOPIC],
    'topicsbench-consumer': { success_retention: 'none', max_tries: 1 },
  };
  writeFileSync(file, JSON.stringify(config));
  const stdio = ['ignore', 'pipe', 'inherit'];
  const child = spawn(process.execPath, [MAIN, 'start', '--config', file], {
    cwd: directory,
    stdio,
  });
  const exited = once(child, 'exit');
  const url = new Promise((resolve, reject) => {
    createInterface({ input: child.stdout }).on('line', (line) => {
      if (line.includes('Listening on')) resolve(`http://127.0.0.1:${JSON.parse(line).port}`);
      else if (/"level":"?(warn|error|[45]0)/.test(line)) console.error(line);
    });
    exited.then(() => reject(new Error('The worker ended before it listened')));
  });
  return { url, stop: () => (child.kill(), exited) };
}

async function open(url) {
  const socket = new WebSocket(`${url}/ws`);
  await once(socket, 'open');
  return socket;
}

async function subscribe(url, onDelivery) {
  const socket = await open(url);
  socket.send(JSON.stringify({ type: 'subscribe', topic: TOPIC }));
  const answer = JSON.parse((await once(socket, 'message'))[0]);
  if (answer.type !== 'subscribed') throw new Error(answer.message);
  socket.on('message', (frame) => {
    const { data } = JSON.parse(frame);
    if (data) onDelivery(data.sentAt);
  });
}

async function memoryMib(url) {
  const metrics = await (await fetch(`${url}/metrics`)).text();
  return Math.round(/process_resident_memory_bytes\S* (\d+)/.exec(metrics)?.[1] / 2 ** 20);
}

/** One job at a time, timed from its POST to the call's arrival. Each message ends a phase. */
async function timeJobs(url) {
  const latency = createHistogram();
  parentPort.on('message', () => {
    parentPort.postMessage([percentileMs(latency, 50), percentileMs(latency, 99)]);
    latency.reset();
  });
  const partner = createServer((_request, response) => response.end('ok'));
  await once(partner.listen(0, '127.0.0.1'), 'listening');
  const body = JSON.stringify({ url: `http://127.0.0.1:${partner.address().port}` });
  for (;;) {
    const startedAt = performance.now();
    const called = once(partner, 'request', { signal: AbortSignal.timeout(PATIENCE_MS) });
    await Promise.all([
      called.then(() => record(latency, startedAt)),
      fetch(`${url}/consumers/topicsbench/jobs`, { method: 'POST', body }).then(async (answer) => {
        const text = await answer.text();
        if (!answer.ok) throw new Error(`The job was refused: ${text}`);
      }),
    ]);
    await sleep(10);
  }
}

async function jobLatencyMs(jobs) {
  jobs.postMessage('report');
  return (await once(jobs, 'message'))[0];
}

/** Latency counts from when a message was due, so a late publisher hides nothing. */
async function publishAtRate(publisher, rate) {
  const [startedAt, count] = [performance.now(), Math.floor((rate * PHASE_MS) / 1000)];
  for (let index = 0; index < count; index++) {
    const dueAt = startedAt + (index * 1000) / rate;
    if (dueAt > performance.now()) await sleep(dueAt - performance.now());
    const data = { sentAt: Math.min(dueAt, performance.now()), text: 'x'.repeat(100) };
    publisher.send(JSON.stringify({ type: 'publish', topic: TOPIC, data }));
  }
  await sleep(Math.max(0, startedAt + PHASE_MS - performance.now()));
  return count;
}

async function measure(url, jobs) {
  let latency;
  const idleMib = await memoryMib(url);
  for (let count = 0; count < SUBSCRIBERS; count++) {
    await subscribe(url, (sentAt) => record(latency, sentAt));
  }
  const publisher = await open(url);
  await sleep(1000);
  await jobLatencyMs(jobs);
  const rows = [];
  for (const rate of RATES) {
    latency = createHistogram();
    const startedAt = performance.now();
    const expected = SUBSCRIBERS * (await publishAtRate(publisher, rate));
    const deadline = performance.now() + PATIENCE_MS;
    while (latency.count < expected && performance.now() < deadline) await sleep(5);
    const seconds = (performance.now() - startedAt) / 1000;
    const [jobP50Ms, jobP99Ms] = await jobLatencyMs(jobs);
    rows.push({
      'messages/s': rate,
      'deliveries/s': Math.round(latency.count / seconds),
      missing: expected - latency.count,
      'p50 ms': percentileMs(latency, 50),
      'p99 ms': percentileMs(latency, 99),
      'worker MiB': await memoryMib(url),
      'job p50 ms': jobP50Ms,
      'job p99 ms': jobP99Ms,
    });
  }
  const broker = brokerUrl === 'embedded' ? 'the embedded broker' : 'RabbitMQ';
  console.log(
    `${SUBSCRIBERS} subscribers on ${broker}; the worker had ${idleMib} MiB before them.`,
  );
  console.log('The subscribers share one thread, so their latency includes waiting for it.');
  console.table(rows);
}

async function main() {
  const directory = mkdtempSync(join(tmpdir(), 'queuepro-bench-'));
  const worker = startWorker(directory);
  let jobs;
  try {
    const url = await worker.url;
    // A thread of their own, so that their timing does not wait behind the subscribers.
    jobs = new Worker(new URL(import.meta.url), { workerData: url });
    await Promise.race([measure(url, jobs), once(jobs, 'exit')]);
  } finally {
    await worker.stop();
    await jobs?.terminate();
    rmSync(directory, { recursive: true, force: true });
  }
}

await (isMainThread ? main() : timeJobs(workerData));
