import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { waitFor } from './wait-for.js';

export const MAIN = fileURLToPath(new URL('../../dist/main.js', import.meta.url));

/** A new folder with `application.yml` in it. JSON is YAML too. */
export function writeConfig(config) {
  const directory = mkdtempSync(join(tmpdir(), 'queuepro-test-'));
  const file = join(directory, 'application.yml');
  writeFileSync(file, JSON.stringify({ ...config, server: { port: 0, ...config.server } }));
  return { directory, file };
}

/** `queuepro start` as a real process. `args` may name another program that logs the same way. */
export function spawnService({ directory, file }, args = [MAIN, 'start', '--config', file]) {
  const child = spawn(process.execPath, args, {
    cwd: directory,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const lines = [];
  for (const input of [child.stdout, child.stderr]) {
    createInterface({ input }).on('line', (line) => lines.push(line));
  }
  const exited = once(child, 'close').then(([code]) => code);
  const service = {
    child,
    lines,
    exited,
    async url() {
      const line = await waitFor(() => lines.find((text) => text.includes('Listening on')));
      return `http://127.0.0.1:${JSON.parse(line).port}`;
    },
    async isReady() {
      return (await fetch(`${await service.url()}/ready`)).ok;
    },
    async ready() {
      await waitFor(service.isReady, { what: 'the service to be ready' });
      return service;
    },
    /** Resolves with the exit code. */
    stop(signal = 'SIGTERM') {
      child.kill(signal);
      return exited;
    },
  };
  return service;
}
