import { randomUUID } from 'node:crypto';
import { errorMessage } from '../error-message.js';
import { InvalidJobError } from '../job/job.js';
import { isObject, JsonDocument } from '../job/json-document.js';
import type { Log } from '../log.js';
import { type Catalogue, type Grant, quote, TopicError } from './catalogue.js';
import type { Subscriber } from './feed.js';
import type { Hub } from './hub.js';
import { MAX_SUBSCRIPTIONS, MAX_UNCONFIRMED, MAX_UNCONFIRMED_BYTES } from './limits.js';
import type { Peer } from './peer.js';

type Request = Record<string, unknown>;

export interface SessionParts {
  readonly catalogue: Catalogue;
  readonly hub: Hub;
  readonly log: Log;
}

/** Answers the frames of one connection, in the order they came. */
export class Session {
  private readonly clientId = randomUUID();
  private readonly subscriptions = new Map<string, Subscriber>();
  private readonly unconfirmed = new Set<Promise<void>>();
  private unconfirmedBytes = 0;

  constructor(
    private readonly peer: Peer,
    private readonly grant: Grant,
    private readonly parts: SessionParts,
  ) {}

  /** Resolves when the connection has closed and has left nothing on the broker. */
  async run(): Promise<void> {
    for await (const frame of this.peer.frames()) await this.answer(frame);
    const leaving = [...this.subscriptions.keys()].map((topic) => this.leave(topic));
    await Promise.all([...leaving, ...this.unconfirmed]);
  }

  private async answer(frame: Buffer): Promise<void> {
    let request: Request = {};
    try {
      const document = JsonDocument.parse(frame);
      if (!isObject(document.value)) {
        throw new TopicError(`Expected a JSON object, got ${quote(document.value)}`);
      }
      request = { ...document.value, id: document.member('id') };
      if (request.type === 'publish') await this.publish(request, document.member('data'));
      else if (request.type === 'subscribe') await this.subscribe(request);
      else if (request.type === 'unsubscribe') this.unsubscribe(request);
      else if (request.type === 'ping') this.peer.send({ type: 'pong', id: request.id });
      else {
        const expected = 'subscribe, unsubscribe, publish or ping';
        throw new TopicError(`type: expected ${expected}, got ${quote(request.type)}`);
      }
    } catch (error) {
      this.refuse(request.id, error);
    }
  }

  private async subscribe(request: Request): Promise<void> {
    const topic = this.parts.catalogue.find(request.topic, this.grant);
    const marked = flag(request, 'mark_local') ? 'mark' : 'send';
    const echo = flag(request, 'no_local') ? 'skip' : marked;
    const { clientId, peer, subscriptions } = this;
    const existing = subscriptions.get(topic.name);
    if (existing) {
      existing.echo = echo;
    } else if (subscriptions.size >= MAX_SUBSCRIPTIONS) {
      throw new TopicError(`A connection may have at most ${MAX_SUBSCRIPTIONS} subscriptions`);
    } else if (peer.isOpen) {
      const subscriber: Subscriber = { clientId, echo, write: (frames) => peer.write(frames) };
      await this.parts.hub.subscribe(topic, subscriber);
      subscriptions.set(topic.name, subscriber);
    }
    peer.send({ type: 'subscribed', topic: topic.name, id: request.id });
  }

  private unsubscribe(request: Request): void {
    void this.leave(this.parts.catalogue.find(request.topic, this.grant).name);
  }

  private async leave(topic: string): Promise<void> {
    const subscriber = this.subscriptions.get(topic);
    this.subscriptions.delete(topic);
    if (subscriber) await this.parts.hub.unsubscribe(topic, subscriber);
  }

  /** Resolves when there is room for the next, which is usually before this one is confirmed. */
  private async publish({ topic: name, id }: Request, data?: JsonDocument): Promise<void> {
    const topic = this.parts.catalogue.findWritable(name, this.grant);
    if (!data) throw new TopicError('data: expected any JSON value, got nothing');
    const { bytes } = data;
    const confirmed = this.parts.hub
      .publish(topic, bytes, this.clientId)
      .then(
        () => (id === undefined ? undefined : this.peer.send({ type: 'published', id })),
        (error: unknown) => this.refuse(id, error),
      )
      .finally(() => {
        this.unconfirmed.delete(confirmed);
        this.unconfirmedBytes -= bytes.length;
      });
    this.unconfirmed.add(confirmed);
    this.unconfirmedBytes += bytes.length;
    if (
      this.unconfirmed.size >= MAX_UNCONFIRMED ||
      this.unconfirmedBytes >= MAX_UNCONFIRMED_BYTES
    ) {
      await Promise.all(this.unconfirmed);
    }
  }

  private refuse(id: unknown, error: unknown): void {
    if (error instanceof TopicError || error instanceof InvalidJobError) {
      return this.peer.send({ type: 'error', message: error.message, id });
    }
    // The cause names the broker's address or file, which is not for pages.
    this.parts.log.debug({ cause: errorMessage(error) }, 'Could not serve a WebSocket frame');
    const message = 'The broker is unavailable; try again later';
    this.peer.send({ type: 'error', message, id, retry: true });
  }
}

function flag(request: Request, name: string): boolean {
  const value = request[name] ?? false;
  if (typeof value === 'boolean') return value;
  throw new TopicError(`${name}: expected true or false, got ${quote(value)}`);
}
