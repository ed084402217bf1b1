import type { Outgoing } from '../broker/broker.js';

/** `data` is JSON. A topic may have no subscribers, so the message may reach no queue. */
export function topicMessage(topic: string, data: Buffer): Outgoing {
  return {
    to: { exchange: topic, routingKey: '' },
    body: data,
    headers: {},
    properties: { contentType: 'application/json' },
    bestEffort: true,
  };
}
