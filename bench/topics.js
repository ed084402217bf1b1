// Fans one topic out to 1,000 WebSocket subscribers while jobs run on the same worker.
// Usage: node bench/topics.js [rabbitmq|embedded]
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createHistogram } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { WebSocket } from 'ws';
import { DRIVERS, setUpQueuePro } from './rig/queuepro.js';
import { chosen, withRig } from './rig/rig.js';

const SUBSCRIBERS = 1000;
const RATES = [0, 10, 100, 500];
const PHASE_MS = 4000;
const PATIENCE_MS = 30_000;
const TOPIC = 'queuepro_bench_topic';

const record = (histogram, sinceMs) =>
  histogram.record(Math.ceil((performance.now() - sinceMs) * 1000));
const percentileMs = (histogram, percent) =>
  histogram.count ? Number((histogram.percentile(percent) / 1000).toFixed(1)) : '-';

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
      fetch(`${url}/consumers/membership/jobs`, { method: 'POST', body }).then(async (answer) => {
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

async function measure(url, worker, jobs) {
  let latency;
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
      'peak MiB': worker.peakMib(),
      'job p50 ms': jobP50Ms,
      'job p99 ms': jobP99Ms,
    });
  }
  console.table(rows);
}

async function main() {
  for (const driver of chosen(DRIVERS)) {
    await withRig(async (rig) => {
      const service = await setUpQueuePro(rig, driver, {}, { topics: [TOPIC] });
      const worker = service.start();
      await service.ready();
      // A thread of their own, so that their timing does not wait behind the subscribers.
      const jobs = new Worker(new URL(import.meta.url), { workerData: service.api });
      rig.after(() => jobs.terminate());
      console.log(
        `${SUBSCRIBERS} subscribers, ${driver}. They share a thread, and wait for it too.`,
      );
      await Promise.race([measure(service.api, worker, jobs), once(jobs, 'exit')]);
    });
  }
}

await (isMainThread ? main() : timeJobs(workerData));
