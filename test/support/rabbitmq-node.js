import { execFile, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, realpathSync } from 'node:fs';
import { closeSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { connect } from 'amqplib';
import { waitFor } from './wait-for.js';

// Debian's wrapper on PATH switches to the system's own user and folders, so look past it first.
const server = ['/usr/lib/rabbitmq/bin', ...(process.env.PATH ?? '').split(delimiter)]
  .map((folder) => join(folder, 'rabbitmq-server'))
  .find((path) => existsSync(path));

export const rabbitMqInstalled = server !== undefined;

export async function freePort() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await new Promise((resolve) => probe.close(resolve));
  return port;
}

/** Starts a process group, and notes its id so that the end of a test run can stop it. */
function launch(command, args, env, logFile) {
  const log = openSync(logFile, 'a');
  const child = spawn(command, args, { env, detached: true, stdio: ['ignore', log, log] });
  closeSync(log);
  child.unref();
  const note = join(process.env.QUEUEPRO_TEST_RUN_DIR ?? dirname(logFile), `${child.pid}.pid`);
  writeFileSync(note, '');
  const ended = () => child.exitCode !== null || child.signalCode !== null;
  return {
    ended,
    async kill() {
      if (!ended()) process.kill(-child.pid, 'SIGKILL');
      await waitFor(ended);
      rmSync(note, { force: true });
    },
  };
}

/**
 * A private RabbitMQ on loopback. `config` is lines of rabbitmq.conf, `advancedConfig` Erlang terms.
 * With `join: node` it forms a cluster with that node, which must be the last to `stop()`.
 */
export async function startRabbitMq({
  config = '',
  advancedConfig = '[].',
  plugins = [],
  env: moreEnv = {},
  join: seed = undefined,
} = {}) {
  const dir = mkdtempSync(join(process.env.QUEUEPRO_TEST_RUN_DIR ?? tmpdir(), 'rabbitmq-'));
  const [port, distPort, epmdPort] = await Promise.all([freePort(), freePort(), freePort()]);
  const name = `queuepro-${port}@localhost`;
  const url = `amqp://127.0.0.1:${port}`;
  const cluster = seed?.cluster ?? { epmdPort, cookie: randomUUID() };
  const loopback = '-kernel inet_dist_use_interface {127,0,0,1} -start_epmd false';
  const env = {
    PATH: process.env.PATH,
    LANG: 'C.UTF-8',
    HOME: dir,
    ERL_EPMD_PORT: String(cluster.epmdPort),
    ERL_EPMD_ADDRESS: '127.0.0.1',
    ERL_CRASH_DUMP_SECONDS: '0',
    RABBITMQ_NODENAME: name,
    RABBITMQ_DIST_PORT: String(distPort),
    RABBITMQ_CONF_ENV_FILE: join(dir, 'absent.conf'),
    RABBITMQ_CONFIG_FILE: join(dir, 'rabbitmq.conf'),
    RABBITMQ_ADVANCED_CONFIG_FILE: join(dir, 'advanced.config'),
    RABBITMQ_ENABLED_PLUGINS_FILE: join(dir, 'enabled_plugins'),
    RABBITMQ_MNESIA_BASE: join(dir, 'data'),
    RABBITMQ_LOG_BASE: join(dir, 'log'),
    // Erlang's schedulers spin when idle, which starves the tests on a small machine.
    RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS: `${loopback} +sbwt none +sbwtdcpu none +sbwtdio none`,
    RABBITMQ_CTL_ERL_ARGS: loopback,
    ...moreEnv,
  };
  const peers = seed ? `cluster_formation.classic_config.nodes.1 = ${seed.name}` : '';
  writeFileSync(
    env.RABBITMQ_CONFIG_FILE,
    `listeners.tcp.1 = 127.0.0.1:${port}\n${peers}\n${config}\n`,
  );
  writeFileSync(env.RABBITMQ_ADVANCED_CONFIG_FILE, advancedConfig);
  writeFileSync(env.RABBITMQ_ENABLED_PLUGINS_FILE, `[${plugins.join(',')}].`);
  writeFileSync(join(dir, '.erlang.cookie'), cluster.cookie, { mode: 0o400 });

  const output = join(dir, 'output.log');
  const epmd = seed ? undefined : launch('epmd', [], env, output);
  let running;
  const answers = () =>
    connect(url, { timeout: 2_000 }).then(
      (connection) => connection.close().then(() => true),
      () => false,
    );
  const node = {
    url,
    port,
    name,
    cluster,
    logFile: join(dir, 'log', `${name}.log`),
    pid: () => Number(readFileSync(join(dir, 'data', `${name}.pid`), 'utf8')),
    /** Starts it again after `kill()`, with the same data and port. */
    async start() {
      running = launch(server, [], env, output);
      const settled = async () => running.ended() || (await answers());
      await waitFor(settled, { timeoutMs: 120_000, what: 'RabbitMQ to start' });
      if (running.ended()) throw new Error(`RabbitMQ did not start:\n${readFileSync(output)}`);
    },
    /** As a crash would: SIGKILL. */
    async kill() {
      await running.kill();
      await waitFor(async () => !(await answers()));
    },
    /** Ends it for good, and deletes its data. */
    async stop() {
      await running.kill();
      await epmd?.kill();
      rmSync(dir, { recursive: true, force: true, maxRetries: 10 });
    },
    /** Runs rabbitmqctl against it, and resolves to the output. */
    async ctl(...args) {
      const program = join(dirname(realpathSync(server)), 'rabbitmqctl');
      return (await promisify(execFile)(program, ['-q', '-n', name, ...args], { env })).stdout;
    },
  };
  await node.start().catch(async (error) => {
    await node.stop();
    throw error;
  });
  return node;
}
