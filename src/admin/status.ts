import type { Broker } from '../broker/broker.js';
import type { ConsumerOptions } from '../consumer/options.js';
import { queuesOf } from '../consumer/queues.js';
import type { Worker } from '../consumer/worker.js';

/** A few results with no reader are a trial run, not a leak. */
export const UNREAD_RESULTS = 1000;

/** Depths on the broker, for all workers together. Jobs that a worker holds are in no depth. */
export interface ConsumerStatus {
  name: string;
  ready: number;
  /** Serving a delay; null if the broker hides it. */
  waiting: number | null;
  set_aside: number;
  callbacks: number;
  results: number;
  result_readers: number;
  dead: number;
}

/** The set-aside jobs that `workers` hold are added, or a small backlog would read as none. */
export async function consumerStatus(
  broker: Broker,
  options: ConsumerOptions,
  workers: readonly Worker[] = [],
): Promise<ConsumerStatus> {
  const queues = queuesOf(options);
  const depthOf = async (...names: string[]): Promise<number> => {
    const stats = await Promise.all(names.map((name) => broker.stats(name)));
    return stats.reduce((sum, { ready }) => sum + ready, 0);
  };
  const [ready, waiting, setAside, callbacks, success, dead] = await Promise.all([
    depthOf(queues.api, queues.suspects),
    broker.waiting(queues.api),
    depthOf(...queues.lanes),
    depthOf(queues.callbacks),
    broker.stats(queues.success),
    depthOf(queues.dead),
  ]);
  const hosts = workers.flatMap((worker) => (worker.options === options ? [...worker.hosts] : []));
  return {
    name: options.name,
    ready,
    waiting: waiting ?? null,
    set_aside: hosts.reduce((sum, { held }) => sum + held, setAside),
    callbacks,
    results: success.ready,
    result_readers: success.consumers,
    dead,
  };
}

/** Whether results are piling up in a success queue that nobody reads. */
export function isUnread(status: ConsumerStatus): boolean {
  return status.result_readers === 0 && status.results >= UNREAD_RESULTS;
}
