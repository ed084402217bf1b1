import type { Outgoing } from '../broker/broker.js';
import { FORMAT_VERSION, HEADER } from '../consumer/headers.js';
import { JSON_TYPE } from '../job/media-type.js';

/** Names the connection that published a message, so that it need not hear itself. */
export const CLIENT_HEADER = 'x-queuepro-client';

/** `data` is JSON. A topic may have no subscribers, so the message may reach no queue. */
export function topicMessage(topic: string, data: Buffer, clientId?: string): Outgoing {
  return {
    to: { exchange: topic, routingKey: '' },
    body: data,
    headers: { [HEADER.version]: FORMAT_VERSION, ...(clientId && { [CLIENT_HEADER]: clientId }) },
    properties: { contentType: JSON_TYPE },
    bestEffort: true,
  };
}
