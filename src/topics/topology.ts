import type { Topology } from '../broker/broker.js';

export function topicsTopology(topics: readonly string[]): Topology {
  const exchanges = topics.map((name) => ({ name, type: 'fanout' as const, bindings: [] }));
  return { name: 'queuepro.topics', queues: [], exchanges };
}
