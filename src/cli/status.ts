import { isIPv6 } from 'node:net';
import type { HostStatus } from '../admin/hosts.js';
import type { Overview } from '../admin/overview.js';
import { type ConsumerStatus, consumerStatus, isUnread } from '../admin/status.js';
import { loadSettings } from '../config/load.js';
import type { ServerOptions } from '../config/settings.js';
import { formatDuration } from '../job/duration.js';
import { EXIT } from './exit-codes.js';
import { countOf, table } from './layout.js';
import { print, printJson } from './terminal.js';
import { type BrokerFlags, chosenConsumers, withBroker } from './with-broker.js';

const WORKER_PATIENCE_MS = 2000;
const LOOPBACK_OF: Record<string, string> = { '0.0.0.0': '127.0.0.1', '::': '::1' };

interface WorkerView {
  url: string;
  /** Why it told nothing. */
  problem: string | null;
  consumers: Overview['consumers'];
}

type Row = ConsumerStatus & { hosts: HostStatus[] | null };

export async function status(flags: BrokerFlags): Promise<number> {
  const settings = loadSettings(flags.config);
  const chosen = chosenConsumers(settings, flags.consumer);
  return withBroker(settings, async (broker) => {
    const [depths, { url, problem, consumers: known }] = await Promise.all([
      Promise.all(chosen.map((consumer) => consumerStatus(broker, consumer))),
      askWorker(settings.server, broker.description),
    ]);
    const consumers = depths.map((each) => {
      const seen = known.find(({ name }) => name === each.name);
      // The worker's count includes the set-aside jobs that it holds.
      return { ...each, set_aside: seen?.set_aside ?? each.set_aside, hosts: seen?.hosts ?? null };
    });
    if (flags.json) {
      const { description } = broker;
      await printJson({ broker: { description }, worker: { url, problem }, consumers });
    } else {
      const heading = table([
        ['Broker', broker.description],
        ['Worker', `${url} ${problem ?? 'is running'}`],
      ]);
      const parts = [heading, depthTable(consumers), hostTable(consumers), remarks(consumers)];
      await print(parts.filter(Boolean).join('\n\n'));
    }
    return EXIT.ok;
  });
}

/** Only a worker knows how its hosts are doing; the broker does not. */
async function askWorker(server: ServerOptions, brokerDescription: string): Promise<WorkerView> {
  const host = LOOPBACK_OF[server.host] ?? server.host;
  const url = `http://${isIPv6(host) ? `[${host}]` : host}:${server.port}`;
  const silent = (problem: string): WorkerView => ({ url, problem, consumers: [] });
  try {
    const response = await fetch(`${url}/consumers`, {
      headers: server.token ? { authorization: `Bearer ${server.token}` } : {},
      redirect: 'manual',
      signal: AbortSignal.timeout(WORKER_PATIENCE_MS),
    });
    if (!response.ok) return silent(`answered ${response.status}; check server.token`);
    const { broker, consumers } = (await response.json()) as Overview;
    if (broker.description !== brokerDescription) return silent('runs on another broker');
    return { url, problem: null, consumers };
  } catch {
    return silent('does not answer');
  }
}

function depthTable(consumers: Row[]): string {
  return table([
    ['CONSUMER', 'READY', 'WAITING', 'SET ASIDE', 'CALLBACKS', 'RESULTS', 'DEAD'],
    ...consumers.map((each) => [
      each.name,
      each.ready,
      each.waiting,
      each.set_aside,
      each.callbacks,
      each.results,
      each.dead,
    ]),
  ]);
}

function hostTable(consumers: Row[]): string {
  const rows = consumers.flatMap(({ name, hosts }) =>
    (hosts ?? []).map((host) => [
      name,
      host.origin,
      host.state,
      host.set_aside,
      host.running,
      host.latency_ms === null ? null : formatDuration(host.latency_ms),
      host.failures_in_a_row,
      host.last_failure,
    ]),
  );
  const header = [
    'CONSUMER',
    'HOST',
    'STATE',
    'SET ASIDE',
    'RUNNING',
    'LATENCY',
    'FAILURES',
    'LAST FAILURE',
  ];
  return rows.length > 0 ? table([header, ...rows]) : '';
}

function remarks(consumers: Row[]): string {
  const lines = consumers
    .filter(isUnread)
    .map(({ name }) => `Nobody reads the results of ${name}. Read them, or set success_retention.`);
  const dead = consumers.reduce((sum, each) => sum + each.dead, 0);
  if (dead > 0) lines.push(`${countOf(dead, 'dead letter')}: see why with queuepro dead list`);
  return lines.join('\n');
}
