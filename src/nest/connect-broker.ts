import type { Broker } from '../broker/broker.js';
import { openBroker } from '../broker/open-broker.js';
import type { Settings } from '../config/settings.js';
import { topologyOf } from '../consumer/queues.js';
import { formatOf } from '../formats/format-of.js';
import type { Log } from '../log.js';
import { topicsTopology } from '../topics/topology.js';

/** The configured broker, with every consumer's queues and every topic declared on it. */
export async function connectBroker(settings: Settings, log: Log): Promise<Broker> {
  // Before connecting, since a format may refuse its consumer's names.
  const topologies = settings.consumers.map((each) => formatOf(each).adapt(topologyOf(each)));
  const broker = await openBroker(settings.broker, log);
  for (const topology of topologies) broker.declare(topology);
  if (settings.topics.length > 0) broker.declare(topicsTopology(settings.topics));
  return broker;
}
