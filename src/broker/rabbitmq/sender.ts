import type { Message as AmqpMessage, ConfirmChannel } from 'amqplib';
import { errorMessage } from '../../error-message.js';
import { Roster } from '../../roster.js';
import type { Message } from '../broker.js';
import type { Route } from './delay-line.js';
import { NO_ROUTE, UnstorableError } from './failures.js';
import { Fifo } from './fifo.js';
import { closeChannel, type Link } from './link.js';

export interface Parcel {
  readonly message: Message;
  readonly route: Route;
  /** Once revoked, the parcel is not sent if it has not been. */
  readonly claim: { readonly revoked: boolean };
  /** Called once. `sent` is false if it never reached a channel. */
  done(failure: Error | undefined, sent: boolean): void;
}

/** One confirm channel, opened again whenever it is needed. It sends each parcel once. */
export class Sender {
  private channel: ConfirmChannel | undefined;
  private opening = false;
  private bufferFull = false;
  private channelError: Error | undefined;
  private readonly waiting = new Fifo<Parcel>();
  private readonly unconfirmed = new Roster<Parcel>();
  private readonly returned = new Set<Parcel>();
  private unconfirmedAtReview = new WeakSet<Parcel>();
  private stuck: Parcel | undefined;

  constructor(
    private readonly link: Link,
    private readonly maxUnconfirmed: number,
  ) {}

  get idle(): boolean {
    return this.waiting.size + this.unconfirmed.size === 0;
  }

  /** Where a parcel was going that has stayed unconfirmed from one review to the next. */
  get stuckRoute(): Route | undefined {
    return this.stuck?.route;
  }

  review(): void {
    const parcels = this.unconfirmed.list();
    this.stuck = parcels.find((parcel) => this.unconfirmedAtReview.has(parcel));
    this.unconfirmedAtReview = new WeakSet(parcels);
  }

  send(parcel: Parcel): void {
    if (this.channel && this.waiting.size === 0 && this.hasRoom()) {
      this.write(this.channel, parcel);
    } else {
      this.waiting.push(parcel);
      if (!this.channel) void this.open();
    }
  }

  async close(): Promise<void> {
    if (this.channel) await closeChannel(this.channel);
  }

  private hasRoom(): boolean {
    return !this.bufferFull && this.unconfirmed.size < this.maxUnconfirmed;
  }

  private writeWaiting(): void {
    while (this.channel && this.hasRoom()) {
      const parcel = this.waiting.shift();
      if (!parcel) return;
      if (parcel.claim.revoked) parcel.done(this.link.unavailable(), false);
      else this.write(this.channel, parcel);
    }
  }

  private write(channel: ConfirmChannel, parcel: Parcel): void {
    const { exchange, routingKey, headers, mandatory, expiration } = parcel.route;
    const { body, properties } = parcel.message;
    const { contentType, correlationId, messageId, replyTo } = properties;
    const place = this.unconfirmed.add(parcel);
    try {
      this.bufferFull = !channel.publish(
        exchange,
        routingKey,
        body,
        // prettier-ignore
        { persistent: true, mandatory, headers, expiration, contentType, correlationId, messageId, replyTo },
        (error: Error | null) => this.confirmed(parcel, place, error),
      );
    } catch (error) {
      this.unconfirmed.vacate(place);
      const closed = (error as Error).name === 'IllegalOperationError';
      const failure = closed
        ? this.link.unavailable()
        : new UnstorableError(`The message cannot be encoded for AMQP: ${errorMessage(error)}`);
      parcel.done(failure, false);
    }
  }

  private confirmed(parcel: Parcel, place: number, error: Error | null): void {
    this.unconfirmed.vacate(place);
    if (parcel === this.stuck) this.stuck = undefined;
    if (this.returned.size > 0 && this.returned.delete(parcel)) {
      const { exchange, routingKey } = parcel.route;
      const text = `No queue is bound to exchange "${exchange}" for routing key "${routingKey}"`;
      parcel.done(Object.assign(new Error(text), { code: NO_ROUTE }), true);
    } else {
      parcel.done(error ? (this.channelError ?? error) : undefined, true);
    }
    if (this.waiting.size > 0) this.writeWaiting();
  }

  /** A return comes before its confirm but has no number, so every lookalike is taken to be it. */
  private markReturned({ fields, content }: AmqpMessage): void {
    for (const parcel of this.unconfirmed.list()) {
      const { exchange, routingKey } = parcel.route;
      const sameRoute = exchange === fields.exchange && routingKey === fields.routingKey;
      if (sameRoute && content.equals(parcel.message.body)) this.returned.add(parcel);
    }
  }

  private async open(): Promise<void> {
    if (this.opening) return;
    this.opening = true;
    try {
      this.adopt(await this.link.confirmChannel());
      this.opening = false;
      this.writeWaiting();
    } catch {
      this.opening = false;
      const failure = this.link.unavailable();
      while (this.waiting.size > 0) this.waiting.shift()?.done(failure, false);
    }
  }

  private adopt(channel: ConfirmChannel): void {
    this.channel = channel;
    this.channelError = undefined;
    this.bufferFull = false;
    channel.on('error', (error: Error) => (this.channelError = error));
    channel.on('return', (message: AmqpMessage) => this.markReturned(message));
    channel.on('drain', () => {
      this.bufferFull = false;
      this.writeWaiting();
    });
    // Ahead of amqplib's own listener, which fails the unconfirmed parcels.
    channel.prependListener('close', () => {
      this.channel = undefined;
      // Later, because a connection closes its channels before it says that it has gone.
      if (this.waiting.size > 0) setImmediate(() => void (this.channel ?? this.open()));
    });
  }
}
