import { fork, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, openSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { usageOf } from './usage.js';

export const pathOf = (file) => fileURLToPath(new URL(`../${file}`, import.meta.url));
export const now = () => performance.timeOrigin + performance.now();

/** Runs `work(rig)`, then undoes whatever it started, latest first. */
export async function withRig(work) {
  const directory = mkdtempSync(join(tmpdir(), 'queuepro-bench-'));
  const cleanUps = [() => rmSync(directory, { recursive: true, force: true })];
  try {
    return await work({ directory, after: (cleanUp) => cleanUps.push(cleanUp) });
  } finally {
    for (const cleanUp of cleanUps.reverse()) await cleanUp();
  }
}

/** A program whose output goes to a file, as a service's log does. */
export function launch(rig, command, args, env = {}) {
  const logFile = join(rig.directory, `${crypto.randomUUID()}.log`);
  const log = openSync(logFile, 'w');
  const child = spawn(command, args, {
    cwd: rig.directory,
    env: { ...process.env, ...env },
    stdio: ['ignore', log, log],
  });
  const exited = once(child, 'exit');
  const stop = () => (child.kill('SIGTERM'), exited);
  rig.after(() => (child.kill('SIGKILL'), exited));
  return { ...usageOf(child.pid), stop, output: () => readFileSync(logFile, 'utf8') };
}

/** Groups of partner hosts. `open(name, behaviour)` gives a group's origins. */
export function startTargets(rig) {
  const child = fork(pathOf('rig/target-process.js'));
  rig.after(() => child.kill());
  const ask =
    (command) =>
    async (...args) => {
      child.send([command, ...args]);
      return (await once(child, 'message'))[0][0];
    };
  const commands = ['open', 'recover', 'seen', 'latenciesMs'].map((name) => [name, ask(name)]);
  return { ...usageOf(child.pid), ...Object.fromEntries(commands) };
}

/** Those of `names` that the command line has, or else all of them. */
export function chosen(names) {
  const named = names.filter((name) => process.argv.includes(name));
  return named.length > 0 ? named : names;
}

export async function until(condition, { everyMs = 100, timeoutMs = 180_000 } = {}) {
  for (const deadline = now() + timeoutMs; now() < deadline; await sleep(everyMs)) {
    const value = await condition();
    if (value) return value;
  }
  throw new Error(`Gave up waiting for ${condition}`);
}

export function percentile(values, share) {
  return values.toSorted((a, b) => a - b)[
    Math.min(values.length - 1, Math.floor(values.length * share))
  ];
}

/** Calls `send(index)` at a steady rate. */
export async function paced(perSecond, count, send) {
  const startedAt = now();
  const sent = [];
  while (sent.length < count) {
    if (now() < startedAt + (sent.length * 1000) / perSecond) await sleep(1);
    else sent.push(send(sent.length));
  }
  await Promise.all(sent);
}
