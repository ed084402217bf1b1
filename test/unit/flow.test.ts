import { jest } from '@jest/globals';
import { Flow } from '../../src/flow/flow.js';
import { DOWN_LANE, LANE_COUNT } from '../../src/flow/lanes.js';

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

const HANGS = Infinity;

/** Queues with windows, as a worker has them, and hosts that answer after `latencyMs[origin]`. */
function simulate(latencyMs, { concurrency = 256, hosts = {}, maxWaitMs = 86_400_000 } = {}) {
  const flow = new Flow(
    { concurrency, maxWaitMs, hosts: new Map(Object.entries(hosts)) },
    () => {},
  );
  const queue = (window, lane?) => ({ jobs: [], room: window, lane });
  const main = queue(2 * concurrency);
  const lanes = Array.from({ length: LANE_COUNT }, (_, lane) =>
    queue(Math.ceil(1.25 * concurrency), lane),
  );
  const world = {
    latencyMs,
    status: {},
    lanes,
    moves: 0,
    expired: 0,
    starts: {},
    done: {},
    running: {},
    peak: {},
    peakInAll: 0,
  };
  const bump = (counts, origin, by = 1) => (counts[origin] = (counts[origin] ?? 0) + by);

  async function call({ origin }, admission) {
    (world.starts[origin] ??= []).push(performance.now());
    world.peak[origin] = Math.max(world.peak[origin] ?? 0, bump(world.running, origin));
    world.peakInAll = Math.max(
      world.peakInAll,
      Object.values(world.running).reduce((a, b) => a + b),
    );
    const ms = typeof latencyMs[origin] === 'function' ? latencyMs[origin]() : latencyMs[origin];
    await new Promise((resolve) => setTimeout(resolve, Math.min(ms, 30_000)));
    bump(world.running, origin, -1);
    bump(world.done, origin);
    const response = { status: world.status[origin] ?? 200 };
    admission.done(
      ms === HANGS ? { error: { kind: 'timeout', message: 'no answer' } } : { response },
    );
  }

  async function handle(job, from) {
    const waitLeftMs = maxWaitMs - (job.since === undefined ? 0 : performance.now() - job.since);
    const admission = await flow.admit({
      origin: job.origin,
      bytes: 300,
      lane: from.lane,
      urgent: false,
      waitLeftMs,
    });
    if (admission.answer === 'call') await call(job, admission);
    if (admission.answer === 'waited too long') world.expired++;
    if (admission.answer === 'set aside') {
      world.moves++;
      job.since ??= performance.now();
      lanes[admission.lane].jobs.push(job);
      deliver(lanes[admission.lane]);
    }
    from.room++;
    deliver(from);
  }

  function deliver(from) {
    for (; from.room > 0 && from.jobs.length > 0; from.room--) handle(from.jobs.shift(), from);
  }

  /** `count` jobs for each origin, interleaved. */
  world.send = (count, ...origins) => {
    for (let sent = 0; sent < count; sent++)
      main.jobs.push(...origins.map((origin) => ({ origin })));
    deliver(main);
  };
  world.pass = (ms) => jest.advanceTimersByTimeAsync(ms);
  return world;
}

const named = (prefix, count) => Array.from({ length: count }, (_, index) => prefix + index);

test('a healthy host is served past the backlog of hanging ones, which then cycles slowly', async () => {
  const world = simulate({ a: HANGS, b: HANGS, c: HANGS, healthy: 5 });
  world.send(2000, 'a', 'b', 'c');
  world.send(1000, 'healthy');
  await world.pass(1000);
  expect(world.done.healthy).toBe(1000);
  expect(world.running.a + world.running.b + world.running.c).toBeLessThanOrEqual(256);

  await world.pass(40_000);
  const moves = world.moves;
  await world.pass(30_000);
  expect((world.moves - moves) / 30).toBeLessThan(150);
});

test('a backlog runs once its host recovers, though others stay down', async () => {
  const world = simulate({ a: HANGS, b: HANGS, c: HANGS });
  world.send(2000, 'a', 'b', 'c');
  await world.pass(70_000);
  expect(world.lanes[DOWN_LANE].jobs.length).toBeGreaterThan(3000);
  world.latencyMs.b = 5;
  await world.pass(40_000);
  expect(world.done.b).toBe(2000);
});

test('fifty hanging hosts leave room for the rest', async () => {
  const [hanging, healthy] = [named('hanging', 50), named('healthy', 950)];
  const world = simulate(
    Object.fromEntries([...hanging.map((o) => [o, HANGS]), ...healthy.map((o) => [o, 5])]),
  );
  for (const origin of hanging) world.send(120, origin);
  world.send(2, ...healthy);
  await world.pass(1000);
  expect(healthy.filter((origin) => world.done[origin] === 2).length).toBe(950);
});

test('a busy host that starts to hang does not take the slots of another', async () => {
  const world = simulate({ busy: 20, healthy: 5 });
  world.send(20_000, 'busy');
  await world.pass(500);
  world.latencyMs.busy = HANGS;
  world.send(1000, 'healthy');
  await world.pass(1000);
  expect(world.running.busy).toBe(256);
  expect(world.done.healthy).toBe(1000);
});

test.each([500, 2000])(
  'a host that takes %d ms gets the full concurrency, and holds nobody up',
  async (ms) => {
    const world = simulate({ slow: ms, healthy: 5 });
    world.send(2560, 'slow');
    await world.pass(3 * ms);
    expect(world.running.slow).toBe(256);
    world.send(100, 'healthy');
    await world.pass(50);
    expect(world.done.healthy).toBe(100);
    await world.pass(8 * ms);
    expect([world.done.slow, world.peak.slow]).toEqual([2560, 256]);
  },
);

test('hosts that hang on a part of their calls leave room for a healthy one', async () => {
  let calls = 0;
  const partly = () => (calls++ % 5 === 4 ? HANGS : 5);
  const world = simulate({ a: partly, b: partly, c: partly, healthy: 5 });
  for (let second = 0; second < 20; second++) {
    world.send(100, 'a', 'b', 'c');
    await world.pass(1000);
  }
  world.send(100, 'healthy');
  await world.pass(100);
  expect(world.done.healthy).toBe(100);
});

test('a very slow host leaves a share to one that is a little slow', async () => {
  const world = simulate({ slowest: 20_000, slow: 300 });
  world.send(6000, 'slowest');
  await world.pass(45_000);
  world.send(1000, 'slow');
  await world.pass(5000);
  expect(world.done.slow).toBe(1000);
});

test('under a small concurrency, calls that hang give their slots up after a few seconds', async () => {
  const world = simulate({ busy: 5, healthy: 5 }, { concurrency: 10 });
  world.send(5000, 'busy');
  await world.pass(100);
  world.latencyMs.busy = HANGS;
  world.send(100, 'healthy');
  await world.pass(3500);
  expect([world.running.busy, world.done.healthy]).toEqual([10, 100]);
});

test('a small concurrency is a hard bound on all hosts together', async () => {
  const world = simulate({ a: 700, b: 5, c: 2000 }, { concurrency: 4 });
  world.send(10, 'a', 'b', 'c');
  await world.pass(20_000);
  expect([world.done, world.peakInAll]).toEqual([{ a: 10, b: 10, c: 10 }, 4]);
});

test("a host's own limits hold, and slow only that host", async () => {
  const hosts = { narrow: { concurrency: 2 }, rated: { gapMs: 100 } };
  const world = simulate({ narrow: 100, rated: 5, healthy: 5 }, { hosts });
  world.send(1000, 'narrow', 'rated');
  world.send(1000, 'healthy');
  await world.pass(1000);
  expect(world.done.healthy).toBe(1000);
  await world.pass(9000);
  expect([world.peak.narrow, world.done.narrow, world.done.rated]).toEqual([2, 200, 100]);
});

test('backing off starts after twenty failures in a row, and ends at the first good probe', async () => {
  const world = simulate({ a: 5 }, { concurrency: 1 });
  world.status.a = 503;
  world.send(500, 'a');
  await world.pass(150);
  expect(world.done.a).toBe(20);
  await world.pass(60_000);
  expect(world.done.a).toBeLessThan(60);
  world.status.a = 200;
  await world.pass(10_000);
  expect(world.done.a).toBe(500);
});

test('refusals of single jobs are no reason to back off', async () => {
  const world = simulate({ a: 5 }, { concurrency: 1 });
  world.status.a = 404;
  world.send(100, 'a');
  await world.pass(600);
  expect(world.done.a).toBe(100);
});

test('jobs for a host that never recovers expire after max_wait', async () => {
  const world = simulate({ a: HANGS }, { maxWaitMs: 10_000 });
  world.send(3000, 'a');
  await world.pass(9000);
  expect(world.expired).toBe(0);
  await world.pass(2000);
  expect(world.expired).toBe(3000 - world.starts.a.length);
});
