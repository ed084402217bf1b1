import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';

const DEBIAN = '/usr/lib/postgresql';
const debianVersions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => b - a) : [];
const programs = [
  ...debianVersions.map((version) => join(DEBIAN, version, 'bin')),
  ...(process.env.PATH ?? '').split(delimiter),
].find((folder) => ['initdb', 'postgres'].every((name) => existsSync(join(folder, name))));

export const postgresInstalled = programs !== undefined;

/** PostgreSQL refuses to run as root. */
function owner() {
  if (process.getuid?.() !== 0) return {};
  const id = (flag) => Number(execFileSync('id', [flag, 'nobody']));
  return { uid: id('-u'), gid: id('-g') };
}

async function freePort() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  return port;
}

/** A private PostgreSQL on loopback. Plain JavaScript, so that the benchmark can use it too. */
export async function startPostgres() {
  const data = mkdtempSync(join(tmpdir(), 'queuepro-postgres-'));
  const options = { ...owner(), cwd: data, env: { LC_ALL: 'C' } };
  if (options.uid) chownSync(data, options.uid, options.gid);
  const initdb = ['-D', data, '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--no-sync'];
  await promisify(execFile)(join(programs, 'initdb'), initdb, options);

  const port = await freePort();
  const args = ['-D', data, '-h', '127.0.0.1', '-p', String(port), '-k', ''];
  // In a test run it leads a process group, noted so that the end of the run can stop it.
  const runDir = process.env.QUEUEPRO_TEST_RUN_DIR;
  const server = spawn(join(programs, 'postgres'), args, {
    ...options,
    detached: runDir !== undefined,
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  const note = join(runDir ?? data, `${server.pid}.pid`);
  writeFileSync(note, '');
  const exited = once(server, 'close').then(() => {
    for (const path of [note, data]) rmSync(path, { recursive: true, force: true });
  });

  await new Promise((resolve, reject) => {
    let output = '';
    createInterface({ input: server.stderr }).on('line', (line) => {
      output += `${line}\n`;
      if (line.includes('ready to accept connections')) resolve();
    });
    exited.then(() => reject(new Error(`PostgreSQL did not start:\n${output}`)));
  });
  return {
    url: `postgres://postgres@127.0.0.1:${port}/postgres`,
    /** Ends it at once, and deletes its data. */
    async stop() {
      server.kill('SIGQUIT');
      await exited;
    },
  };
}
