import type { Broker, Listener } from '../broker/broker.js';
import type { Topic } from './catalogue.js';
import { Feed, type Subscriber } from './feed.js';
import { topicMessage } from './message.js';
import { Turns } from './turns.js';

/** Keeps one listener on the broker for each topic that has subscribers in this process. */
export class Hub {
  private readonly feeds = new Map<string, { feed: Feed; listener: Promise<Listener> }>();
  private readonly turns = new Turns();

  constructor(private readonly broker: Broker) {}

  /** Resolves once the subscriber hears whatever is published next. */
  async subscribe({ name, source }: Topic, subscriber: Subscriber): Promise<void> {
    let open = this.feeds.get(name);
    if (!open) {
      const feed = new Feed(name, this.turns);
      open = { feed, listener: this.broker.listen((message) => feed.hear(message), source) };
      this.feeds.set(name, open);
    }
    open.feed.subscribers.add(subscriber);
    try {
      await open.listener;
    } catch (error) {
      await this.unsubscribe(name, subscriber);
      throw error;
    }
  }

  async unsubscribe(name: string, subscriber: Subscriber): Promise<void> {
    const open = this.feeds.get(name);
    if (!open?.feed.subscribers.delete(subscriber) || open.feed.subscribers.size > 0) return;
    this.feeds.delete(name);
    // A listener that never opened, or whose broker has closed, has left nothing behind.
    await open.listener.then((listener) => listener.close()).catch(() => undefined);
  }

  publish({ name }: Topic, data: Buffer, clientId: string): Promise<void> {
    return this.broker.publish([topicMessage(name, data, clientId)]);
  }
}
