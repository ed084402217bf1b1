import type { ConsumerOptions } from '../consumer/options.js';

export interface Topic {
  readonly name: string;
  readonly source: { exchange: string; routingKey: string };
  readonly readOnly: boolean;
}

/** What a connection may do. Without `topics`, it reaches them all. */
export interface Grant {
  readonly topics?: readonly string[];
  readonly readOnly?: boolean;
}

/** What a client asked for cannot be done. The message is for that client. */
export class TopicError extends Error {
  override readonly name = 'TopicError';
}

/** The topics that exist: the configured ones, and each consumer's results. */
export class Catalogue {
  private readonly topics = new Map<string, Topic>();

  constructor(names: readonly string[], consumers: readonly ConsumerOptions[]) {
    for (const name of names) {
      this.topics.set(name, { name, source: { exchange: name, routingKey: '' }, readOnly: false });
    }
    for (const consumer of consumers) {
      if (consumer.successRetention === 'none') continue;
      const name = `${consumer.name}.results`;
      const source = { exchange: consumer.exchange, routingKey: consumer.successRoutingKey };
      this.topics.set(name, { name, source, readOnly: true });
    }
  }

  /** A topic outside the grant gets the same answer whether or not it exists. */
  find(name: unknown, grant: Grant = {}): Topic {
    const topic = typeof name === 'string' ? this.topics.get(name) : undefined;
    if (topic && (grant.topics?.includes(topic.name) ?? true)) return topic;
    const known = (grant.topics ?? [...this.topics.keys()]).join(', ') || '(none)';
    const whose = grant.topics ? "the ticket's" : 'the configured';
    throw new TopicError(`topic: expected one of ${whose} topics (${known}), got ${quote(name)}`);
  }

  findWritable(name: unknown, grant: Grant): Topic {
    const topic = this.find(name, grant);
    if (topic.readOnly) throw new TopicError(`${topic.name} is read-only`);
    if (grant.readOnly) throw new TopicError('The ticket is read-only');
    return topic;
  }
}

/** A client's value, short enough for an error message. */
export function quote(value: unknown): string {
  const text = JSON.stringify(value) ?? 'nothing';
  return text.length > 80 ? `${text.slice(0, 80)}…` : text;
}
