import type { Channel, Message as AmqpMessage } from 'amqplib';
import { Roster } from '../../roster.js';
import { within } from '../../within.js';
import { WINDOW_BYTES } from '../broker.js';
import { Acks, secureAcks } from './acks.js';
import { RabbitMqDelivery } from './delivery.js';
import { isConsumerTimeout } from './failures.js';
import { Fifo } from './fifo.js';
import { closeChannel } from './link.js';
import { Prefetch } from './prefetch.js';
import { Settler, type Terms } from './settler.js';
import { ignore, PATIENCE_MS } from './timing.js';

interface Handling {
  readonly delivery: RabbitMqDelivery;
  readonly startedAt: number;
  readonly stored: Promise<boolean>;
}

/** The deliveries of one channel, handed out as far as the window and its bytes allow. */
export class Intake {
  /** What is being handled may no longer be stored. */
  revoked = false;
  readonly prefetch: Prefetch;

  private readonly acks: Acks;
  private readonly settler: Settler;
  private readonly heldBack = new Fifo<AmqpMessage>();
  private readonly handling = new Roster<Handling>();
  private roomBytes = WINDOW_BYTES;
  private open = true;
  private finished: Promise<void> | undefined;

  constructor(
    private readonly channel: Channel,
    private readonly terms: Terms,
    lost: () => void,
  ) {
    this.acks = new Acks(channel);
    this.settler = new Settler(terms, this.acks, this);
    const receiver = {
      take: (raw: AmqpMessage) => this.take(raw),
      // From RabbitMQ 4.3, a cancel is also how a delivery times out.
      lost: () => (this.noteOverruns(), lost()),
    };
    this.prefetch = new Prefetch(channel, terms.queue, terms.window, this.acks, receiver);
    let timedOut = false;
    channel.once('error', (error: Error) => (timedOut = isConsumerTimeout(error)));
    channel.once('close', () => {
      this.open = false;
      this.revoked = !timedOut;
      if (timedOut) this.noteOverruns();
    });
  }

  /** Lets those being handled settle. Closing the channel gives back the others. */
  finish(): Promise<void> {
    this.open = false;
    const outcomes = this.handling.list().map(({ stored }) => stored);
    return (this.finished ??= Promise.all(outcomes).then(async () => {
      this.acks.flush();
      if (outcomes.length > 0) {
        await within(PATIENCE_MS, secureAcks(this.channel, this.terms.queue).catch(ignore), ignore);
      }
      await closeChannel(this.channel);
    }));
  }

  private noteOverruns(): void {
    for (const { delivery, stored, startedAt } of this.handling.list()) {
      this.terms.overruns.add(delivery, stored, startedAt);
    }
  }

  private take(raw: AmqpMessage): void {
    if (this.heldBack.size === 0 && this.hasRoom()) this.handle(raw);
    else this.heldBack.push(raw);
  }

  private hasRoom(): boolean {
    return this.open && this.roomBytes > 0 && this.handling.size < this.terms.window;
  }

  private handle(raw: AmqpMessage): void {
    const delivery = new RabbitMqDelivery(raw, this.terms.context.topologies.read(raw), this);
    this.roomBytes -= raw.content.length;
    const stored = this.settler.settle(raw, delivery);
    const place = this.handling.add({ delivery, stored, startedAt: performance.now() });
    void stored.then(() => {
      this.handling.vacate(place);
      this.roomBytes += raw.content.length;
      if (this.open) this.prefetch.settled(raw);
      while (this.heldBack.size > 0 && this.hasRoom()) this.handle(this.heldBack.shift()!);
    });
  }
}
