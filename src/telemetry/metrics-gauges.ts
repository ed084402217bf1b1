import type { ConsumerStatus } from '../admin/status.js';
import type { Worker } from '../consumer/worker.js';
import type { Host, HostState } from '../flow/host.js';
import {
  counter,
  type Family,
  gauge,
  type Labels,
  type Sample,
  samplesBy,
} from './metrics-family.js';

/** Jobs can name any number of hosts, so each consumer names only this many. */
const NAMED_HOSTS = 5;

/** With no statuses the depths are left out, since a 0 would say that the queues are empty. */
export function brokerFamilies(statuses: readonly ConsumerStatus[] | undefined): Family[] {
  return [
    gauge('queuepro_broker_up', '1 if the broker answers and can store messages.', [
      { labels: {}, value: statuses ? 1 : 0 },
    ]),
    gauge(
      'queuepro_queue_messages',
      'Messages in the broker that no worker holds, for all workers together.',
      statuses?.flatMap(depthsOf) ?? [],
    ),
    gauge(
      'queuepro_result_readers',
      'Readers of the success queue.',
      statuses?.map(({ name, result_readers: value }) => ({ labels: { consumer: name }, value })) ??
        [],
    ),
  ];
}

function depthsOf(status: ConsumerStatus): Sample[] {
  const { name, ready, waiting, set_aside, callbacks, results, dead } = status;
  const depths = {
    ready,
    ...(waiting !== null && { waiting }),
    set_aside,
    callbacks,
    results,
    dead,
  };
  return samplesBy('queue', depths, { consumer: name });
}

export function workerFamilies(workers: readonly Worker[]): Family[] {
  const each = (samples: (worker: Worker, labels: Labels) => Sample[]): Sample[] =>
    workers.flatMap((worker) => samples(worker, { consumer: worker.options.name }));
  return [
    gauge(
      'queuepro_consuming',
      '1 if this worker is taking jobs from all of its queues.',
      each(({ isConsuming }, labels) => [{ labels, value: Number(isConsuming) }]),
    ),
    gauge(
      'queuepro_running_calls',
      'Calls that have started and not ended.',
      each(({ hosts }, labels) => [
        { labels, value: [...hosts].reduce((sum, { running }) => sum + running, 0) },
      ]),
    ),
    gauge(
      'queuepro_hosts',
      'Hosts that this worker has called, by state.',
      each(({ hosts }, labels) => samplesBy('state', countByState(hosts), labels)),
    ),
    gauge(
      'queuepro_host_failures_in_a_row',
      `Failures since the last success, for the ${NAMED_HOSTS} worst hosts that are down.`,
      each(({ hosts }, labels) => samplesBy('host', worstOf(hosts), labels)),
    ),
  ];
}

function countByState(hosts: Iterable<Readonly<Host>>): Record<string, number> {
  const counts: Record<HostState, number> = {
    new: 0,
    prompt: 0,
    slow: 0,
    silent: 0,
    'backing off': 0,
  };
  for (const { state } of hosts) counts[state]++;
  const { 'backing off': backing_off, ...others } = counts;
  return { ...others, backing_off };
}

function worstOf(hosts: Iterable<Readonly<Host>>): Record<string, number> {
  const down = [...hosts].filter(({ isDown }) => isDown);
  const worst = down.sort((a, b) => b.failuresInARow - a.failuresInARow).slice(0, NAMED_HOSTS);
  return Object.fromEntries(worst.map(({ origin, failuresInARow }) => [origin, failuresInARow]));
}

/** prom-client's default metrics would leave an event-loop monitor running in a host app for good. */
export function processFamilies(): Family[] {
  const { user, system } = process.cpuUsage();
  const only = (value: number): Sample[] => [{ labels: {}, value }];
  return [
    counter('process_cpu_seconds_total', 'User and system CPU time.', only((user + system) / 1e6)),
    gauge('process_resident_memory_bytes', 'Resident memory.', only(process.memoryUsage.rss())),
    gauge('process_start_time_seconds', 'Since the epoch.', only(performance.timeOrigin / 1000)),
  ];
}
