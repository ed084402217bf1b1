import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import ts from 'typescript';
import { collect, numbered, outgoing, text, useDataDir } from '../fixtures/embedded/harness.js';
import { waitFor } from '../support/wait-for.js';

const children = [];
afterEach(() => Promise.all(children.splice(0).map(kill)));
const place = useDataDir();
let buildDir;

// Child processes cannot load TypeScript, and `dist` may be stale.
beforeAll(() => {
  buildDir = fs.mkdtempSync(join(tmpdir(), 'queuepro-driver-'));
  fs.writeFileSync(join(buildDir, 'package.json'), '{"type":"module"}');
  fs.symlinkSync(resolve('node_modules'), join(buildDir, 'node_modules'), 'junction');
  const driver = fs.readdirSync('src/broker/embedded').map((name) => `broker/embedded/${name}`);
  const compilerOptions = { module: ts.ModuleKind.ESNext, target: ts.ScriptTarget.ES2023 };
  for (const source of ['error-message.ts', 'broker/broker.ts', ...driver]) {
    const target = join(buildDir, source.replace(/ts$/, 'js'));
    fs.mkdirSync(dirname(target), { recursive: true });
    fs.writeFileSync(
      target,
      ts.transpile(fs.readFileSync(`src/${source}`, 'utf8'), compilerOptions),
    );
  }
});
afterAll(() => fs.rmSync(buildDir, { recursive: true, force: true }));

function startWorker(role, wrapper = []) {
  const driverUrl = pathToFileURL(join(buildDir, 'broker/embedded/embedded-broker.js')).href;
  const script = 'test/fixtures/embedded/worker.mjs';
  const [command, ...args] = [...wrapper, process.execPath, script, driverUrl, place.dataDir, role];
  const child = spawn(command, args, { stdio: ['ignore', 'inherit', 'inherit', 'ipc'] });
  const events = [];
  child.on('message', (event) => events.push(event));
  const reported = (key) => events.filter((event) => key in event).map((event) => event[key]);
  const worker = { child, reported, exited: once(child, 'exit') };
  children.push(worker);
  return worker;
}

async function kill({ child, exited }) {
  child.kill('SIGKILL');
  await exited;
}

async function openWithInbox(count) {
  const broker = place.open();
  await broker.publish(numbered(count).map((body) => outgoing('inbox', body)));
  return broker;
}

async function startHolder() {
  const worker = startWorker('hold');
  await waitFor(() => worker.reported('held').length === 2);
  return worker;
}

const redelivered = (seen) => seen.filter((delivery) => delivery.redelivered).map(text);

test("a killed worker's messages, and only those, are redelivered at the next start", async () => {
  await (await openWithInbox(5)).close();
  await kill(await startHolder());

  const broker = place.open();
  expect(await broker.stats('inbox')).toEqual({ ready: 5, consumers: 0 });
  const seen = collect(broker, 'inbox');
  await waitFor(() => seen.length === 5);
  expect(redelivered(seen)).toEqual(['0', '1']);
});

test("a survivor takes over a killed worker's messages, but not a living one's", async () => {
  const broker = await openWithInbox(6);
  const [doomed, living] = [await startHolder(), await startHolder()];
  const seen = collect(broker, 'inbox');
  await waitFor(() => seen.length === 2);
  expect(seen.map(text)).toEqual(['4', '5']);

  await kill(doomed);
  await waitFor(() => seen.length >= 4);
  expect(redelivered(seen)).toEqual(['0', '1']);
  expect(living.reported('held')).toEqual(['2', '3']);
  expect(await broker.stats('inbox')).toEqual({ ready: 0, consumers: 2 });
});

test('workers killed in mid-flow neither lose nor repeat a successor', async () => {
  const count = 20_000;
  const broker = await openWithInbox(count);
  const forwarded = async () => (await broker.stats('outbox')).ready;
  for (let round = 0; round < 3; round++) {
    const goal = Math.min((await forwarded()) + 500, count);
    const workers = [startWorker('forward'), startWorker('forward')];
    await waitFor(async () => (await forwarded()) >= goal);
    await Promise.all(workers.map(kill));
  }
  startWorker('forward');
  await waitFor(async () => (await forwarded()) >= count);

  const bodies = [];
  await broker.scan('outbox', (message) => (bodies.push(text(message)), 'keep'));
  expect(bodies.sort()).toEqual(numbered(count).sort());
  expect((await broker.stats('inbox')).ready).toBe(0);
});

test('processes that start together create the file once', async () => {
  const workers = numbered(4).map(() => startWorker('listen'));
  await waitFor(() =>
    workers.every(({ reported, child }) => reported('queue')[0] ?? child.exitCode),
  );
  expect(workers.map(({ child }) => child.exitCode)).toEqual([null, null, null, null]);
});

test('a listener in another process hears copies, and leaves nothing when killed', async () => {
  const broker = place.open();
  const worker = startWorker('listen');
  const queue = await waitFor(() => worker.reported('queue')[0]);
  await broker.publish([outgoing('', 'copy', { to: { exchange: 'jobs', routingKey: 'done' } })]);
  expect(await waitFor(() => worker.reported('heard')[0])).toBe('copy');

  await kill(worker);
  await waitFor(() => broker.publish([outgoing(queue, 'late')]).catch((error) => error));
  expect(await broker.stats(queue)).toEqual({ ready: 0, consumers: 0 });
  expect(fs.readdirSync(join(place.dataDir, 'locks'))).toEqual(['write']);
});

// prlimit, from util-linux, can lift the limit on a running process.
const withPrlimit = spawnSync('prlimit', ['--version']).status === 0 ? test : test.skip;

withPrlimit('a full disk refuses publishes, and a settlement waits for room', async () => {
  await (await openWithInbox(1)).close();
  const worker = startWorker('fill', ['prlimit', '--fsize=2000000:unlimited']);
  expect(await waitFor(() => worker.reported('refusal')[0])).toBe('BrokerUnavailableError');
  // Long enough for the settlement to fail more than once.
  await waitFor(() => worker.reported('problem').length > 40);
  expect(worker.reported('problem').at(-1)).toMatch(/Cannot write to .*queuepro\.db.*disk full/);

  execFileSync('prlimit', [`--pid=${worker.child.pid}`, '--fsize=unlimited']);
  await waitFor(() => worker.reported('problem').at(-1) === null);
  await kill(worker);

  const broker = place.open();
  const ready = async (queue) => (await broker.stats(queue)).ready;
  const [stored] = worker.reported('stored');
  expect(stored).toBeGreaterThan(0);
  expect([await ready('inbox'), await ready('outbox'), await ready('filler')]).toEqual([
    0,
    1,
    stored,
  ]);
  expect(worker.reported('handled')).toHaveLength(1);
});
