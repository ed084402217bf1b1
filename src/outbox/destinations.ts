import type { Outgoing, Topology } from '../broker/broker.js';
import { prepareJob } from '../client/enqueue.js';
import type { ConsumerOptions } from '../consumer/options.js';
import type { JsonDocument } from '../job/json-document.js';
import { MAX_MESSAGE_BYTES } from '../topics/limits.js';
import { topicMessage } from '../topics/message.js';

const SINK_QUEUE = 'queuepro.outbox.sink';

/** A consumer or a topic that this relay sends rows to. */
export interface Destination {
  /** As in the table's `destination` column. */
  readonly name: string;
  readonly maxBytes: number;
  /** Throws if the payload is not fit to send. */
  toMessage(rowId: string, payload: JsonDocument): Outgoing;
}

export function consumerDestination(consumer: ConsumerOptions): Destination {
  return {
    name: `consumer ${consumer.name}`,
    maxBytes: consumer.rules.maxJobBytes,
    // A new id would differ each time the row is sent.
    toMessage: (rowId, payload) => prepareJob(consumer, payload, {}, rowId).message,
  };
}

export function topicDestination(topic: string): Destination {
  return {
    name: `topic ${topic}`,
    maxBytes: MAX_MESSAGE_BYTES,
    toMessage(rowId, payload) {
      const message = topicMessage(topic, payload.bytes);
      const properties = { ...message.properties, messageId: rowId };
      return { ...message, properties, bestEffort: false };
    },
  };
}

/**
 * A best-effort message counts as sent even if the link breaks before its confirm, and any other
 * must reach a queue. So that an event needs no subscriber, one queue takes all and keeps none.
 */
export function sinkTopology(topics: readonly string[]): Topology {
  const bindings = [{ queue: SINK_QUEUE, routingKey: '' }];
  return {
    name: 'queuepro.outbox',
    queues: [{ name: SINK_QUEUE, messageTtlMs: 0 }],
    exchanges: topics.map((name) => ({ name, type: 'fanout', bindings })),
  };
}
