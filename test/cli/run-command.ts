import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { afterTest } from '../support/app.js';
import { MAIN, writeConfig } from '../support/service-process.js';

/** A folder with an `application.yml`, removed after the test. */
export function project(config = {}) {
  const place = writeConfig({ broker: { url: 'embedded' }, ...config });
  afterTest(() => rmSync(place.directory, { recursive: true, force: true }));
  return place;
}

export function spawnCommand({ directory }, args, env = {}) {
  const child = spawn(process.execPath, [MAIN, ...args], {
    cwd: directory,
    env: { ...process.env, ...env },
  });
  afterTest(() => child.kill('SIGKILL'));
  child.stdin.on('error', () => undefined);
  return child;
}

/** Runs `queuepro` in a project's folder, to its end. */
export async function queuepro(place, args, { input = '', env = {} } = {}) {
  const child = spawnCommand(place, args, env);
  child.stdin.end(input);
  const [stdout, stderr, [code]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, 'close'),
  ]);
  return { code, stdout, stderr };
}

export async function queueproJson(place, args, options?) {
  const { code, stdout, stderr } = await queuepro(place, [...args, '--json'], options);
  if (code !== 0) throw new Error(`queuepro ${args.join(' ')} gave ${code}: ${stderr}`);
  return JSON.parse(stdout);
}

export const ndjson = (jobs) => jobs.map((job) => `${JSON.stringify(job)}\n`).join('');
