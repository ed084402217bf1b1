import type { Broker } from '../broker/broker.js';
import type { ConsumerOptions } from '../consumer/options.js';
import type { Log } from '../log.js';
import type { OutboxOptions } from './options.js';

export interface RelayParts {
  broker: Broker;
  consumers: readonly ConsumerOptions[];
  topics: readonly string[];
  log: Log;
}

export declare function startRelay(
  options: OutboxOptions,
  parts: RelayParts,
): { close(): Promise<void> };
