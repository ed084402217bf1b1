import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { freePort } from '../test/support/rabbitmq-node.js';

const MAIN = fileURLToPath(new URL('../dist/main.js', import.meta.url));

/** `queuepro start` as a process that can be ended and started again. It logs to `directory`. */
export async function createWorker(directory, name, config) {
  const file = join(directory, `${name}.yml`);
  const logFile = join(directory, `${name}.log`);
  const port = await freePort();
  writeFileSync(file, JSON.stringify({ ...config, server: { port }, log: { level: 'warn' } }));
  let child, exited;
  return {
    file,
    get pid() {
      return child.pid;
    },
    start() {
      const log = openSync(logFile, 'a');
      child = spawn(process.execPath, [MAIN, 'start', '--config', file], {
        cwd: directory,
        stdio: ['ignore', log, log],
      });
      closeSync(log);
      exited = once(child, 'exit').then(([code]) => code);
    },
    /** Resolves with the exit code. */
    stop(signal) {
      child?.kill(signal);
      return exited;
    },
    /** Throws if the process has ended, since nothing but `stop` should end it. */
    async isReady() {
      const end = child.exitCode ?? child.signalCode;
      if (end !== null) throw new Error(`${name} ended by itself (${end}); see ${logFile}`);
      const response = await fetch(`http://127.0.0.1:${port}/ready`).catch(() => undefined);
      await response?.body?.cancel();
      return response?.ok === true;
    },
  };
}
