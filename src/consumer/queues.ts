import type { Topology } from '../broker/broker.js';
import { LANE_COUNT } from '../flow/lanes.js';
import type { ConsumerOptions } from './options.js';

export interface Queues {
  readonly api: string;
  readonly success: string;
  readonly callbacks: string;
  readonly dead: string;
  /** Jobs that were in hand when a worker crashed, more than once. */
  readonly suspects: string;
  /** Jobs that are set aside for a busy or unresponsive host. */
  readonly lanes: readonly string[];
}

export function queuesOf({ apiQueue, successQueue }: ConsumerOptions): Queues {
  return {
    api: apiQueue,
    success: successQueue,
    callbacks: `${successQueue}.callbacks`,
    dead: `${apiQueue}.dead`,
    suspects: `${apiQueue}.suspects`,
    lanes: Array.from({ length: LANE_COUNT }, (_, lane) => `${apiQueue}.aside.${lane}`),
  };
}

/** Everything a consumer needs on the broker. Its name is the api queue's. */
export function topologyOf(options: ConsumerOptions): Topology {
  const queues = queuesOf(options);
  const { backoff, delayMs } = options.retry;
  return {
    name: queues.api,
    queues: [
      { name: queues.api, delayed: true },
      { name: queues.callbacks, delayed: true, own: true },
      { name: queues.suspects, delayed: true, own: true },
      { name: queues.success },
      ...[queues.dead, ...queues.lanes].map((name) => ({ name, own: true })),
    ],
    exchanges: [
      {
        name: options.exchange,
        type: 'jobs',
        bindings: [
          { queue: queues.api, routingKey: options.routingKey },
          { queue: queues.success, routingKey: options.successRoutingKey },
        ],
      },
    ],
    usualDelaysMs: backoff.kind === 'list' ? backoff.delaysMs : [delayMs],
  };
}
