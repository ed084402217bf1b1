import type { Broker } from '../broker/broker.js';
import { openBroker } from '../broker/open-broker.js';
import type { Settings } from '../config/settings.js';
import { topologyOf } from '../consumer/queues.js';
import { formatOf } from '../formats/format-of.js';
import type { Log } from '../log.js';
import { topicsTopology } from '../topics/topology.js';

/** The configured broker, with every consumer's queues and every topic declared on it. */
export async function connectBroker(settings: Settings, log: Log): Promise<Broker> {
  const broker = await openBroker(settings.broker, log);
  for (const options of settings.consumers) {
    broker.declare(formatOf(options).adapt(topologyOf(options)));
  }
  if (settings.topics.length > 0) broker.declare(topicsTopology(settings.topics));
  return broker;
}
