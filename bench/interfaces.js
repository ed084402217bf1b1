// Times each way in and out, at a usual size and at ten times that.
// Usage: node bench/interfaces.js [rabbitmq|embedded]
import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { lastValueFrom } from 'rxjs';
import { Pool } from 'undici';
import { QueueProClient } from '../dist/index.js';
import { inBatches, jobOf } from './rig/jobs.js';
import { DRIVERS, setUpQueuePro } from './rig/queuepro.js';
import { chosen, now, pathOf, startTargets, until, withRig } from './rig/rig.js';

const AT_ONCE = 64;
const NOWHERE = ['http://127.0.0.1:1'];
const table = {};

async function record(what, driver, size, work, count) {
  const startedAt = now();
  await work();
  const ms = now() - startedAt;
  (table[what] ??= {})[`${driver}, ${size}`] = Math.round(count ? (count * 1000) / ms : ms);
}

async function inParallel(count, work, atOnce = AT_ONCE) {
  let next = 0;
  const loop = async () => {
    while (next < count) await work(next++);
  };
  await Promise.all(Array.from({ length: atOnce }, loop));
}

async function setUp(rig, driver, consumer) {
  const service = await setUpQueuePro(rig, driver, consumer);
  service.start();
  await service.ready();
  const pool = new Pool(service.api);
  const client = new QueueProClient({ file: service.file });
  await client.connect();
  rig.after(() => Promise.all([pool.close(), client.close()]));
  const http = async (path, json) => {
    const request = { path: `/consumers/membership/${path}`, method: json ? 'POST' : 'GET' };
    const { statusCode, body } = await pool.request({ ...request, body: JSON.stringify(json) });
    const text = await body.text();
    if (statusCode >= 300) throw new Error(`${path}: ${statusCode} ${text}`);
  };
  const cli = (...args) =>
    promisify(execFile)(
      process.execPath,
      [pathOf('../dist/main.js'), ...args, '--config', service.file],
      { maxBuffer: Infinity },
    );
  return { service, client, http, cli };
}

/** Nothing consumes, so that only the way in is timed. */
async function waysIn(rig, driver, size, scale) {
  const { service, client, http, cli } = await setUp(rig, driver, { consume: false });
  const count = 10_000;
  const job = (index) => jobOf(index, NOWHERE, 300 * scale);
  const batches = [...inBatches(count, job)];
  const inTurn = (send) => () => inParallel(batches.length, (index) => send(batches[index]), 2);
  const file = join(rig.directory, 'jobs.ndjson');
  writeFileSync(
    file,
    batches
      .flat()
      .map((each) => JSON.stringify(each))
      .join('\n'),
  );
  const ways = {
    'broker publish, batches of 500': inTurn(service.publish),
    'HTTP, single': () => inParallel(count, (index) => http('jobs', job(index))),
    'HTTP, batches of 500': inTurn((batch) => http('jobs', batch)),
    'client emit': () =>
      inParallel(count, (index) => lastValueFrom(client.emit('membership', job(index)))),
    'client emitAll, batches of 500': inTurn((batch) =>
      lastValueFrom(client.emitAll('membership', batch)),
    ),
    'queuepro enqueue, NDJSON': () => cli('enqueue', file),
  };
  for (const [way, work] of Object.entries(ways))
    await record(`${way} (jobs/s)`, driver, size, work, count);
  const { ready } = await service.broker.stats(service.queues.api);
  if (ready !== count * Object.keys(ways).length) throw new Error(`Only ${ready} jobs were stored`);
  writeFileSync(file, JSON.stringify(job(0)));
  await record('queuepro enqueue, one job (ms)', driver, size, () => cli('enqueue', file));
  await record('queuepro status (ms)', driver, size, () => cli('status'));
}

async function requestAndReply(rig, driver, size, scale) {
  const { client, http } = await setUp(rig, driver, {});
  const origins = await startTargets(rig).open('all', {});
  const count = 5000;
  const job = (index) => ({ ...jobOf(index, origins, 300 * scale), callback_data: undefined });
  const send = (index) => lastValueFrom(client.send('membership', job(index)));
  await record('client send (jobs/s)', driver, size, () => inParallel(count, send), count);
  await record(
    'HTTP ?wait (jobs/s)',
    driver,
    size,
    () => inParallel(count, (index) => http('jobs?wait=1m', job(index))),
    count,
  );
  await record(
    'client send, one at a time (jobs/s)',
    driver,
    size,
    () => inParallel(300, send, 1),
    300,
  );
}

async function deadLetters(rig, driver, size, scale) {
  const { service, http, cli } = await setUp(rig, driver, { consume: false });
  const count = 10_000 * scale;
  const deadLetter = (index) => ({
    to: { queue: service.queues.dead },
    body: Buffer.from(JSON.stringify(jobOf(index, NOWHERE))),
    headers: {
      'x-queuepro-id': `${index}`,
      'x-queuepro-stage': 'call',
      'x-queuepro-reason': 'HTTP 500',
    },
    properties: {},
  });
  for (const batch of inBatches(count, deadLetter)) await service.broker.publish(batch);
  await record('dead letters: first page, HTTP (ms)', driver, size, () => http('dead'));
  await record('dead letters: queuepro dead list (ms)', driver, size, () => cli('dead', 'list'));
  await record('dead letters: summary of all (ms)', driver, size, () => http('dead-summary'));
  await record(
    'dead letters: replay all (jobs/s)',
    driver,
    size,
    () => http('dead/replay', { all: true }),
    count,
  );
  await until(async () => (await service.broker.stats(service.queues.api)).ready === count);
}

for (const driver of chosen(DRIVERS)) {
  for (const [size, scale] of [
    ['usual', 1],
    ['10x', 10],
  ]) {
    for (const measure of [waysIn, requestAndReply, deadLetters]) {
      await withRig((rig) => measure(rig, driver, size, scale));
    }
  }
}
console.log('Usual is 300-byte bodies and 10,000 dead letters.');
console.table(table);
