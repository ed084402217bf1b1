import type { Channel, ConsumeMessage, Message as AmqpMessage } from 'amqplib';
import { WINDOW_BYTES } from '../broker.js';
import type { Acks } from './acks.js';
import { ignore } from './timing.js';

/** So many of the largest jobs fill a window's bytes. */
const FIRST_COUNT = 8;
const GROWTH = 8;
/** AMQP counts a prefetch in 16 bits. */
const MAX_COUNT = 65_535;

export interface Receiver {
  take(raw: AmqpMessage): void;
  /** The broker has cancelled the consumer. */
  lost(): void;
}

/**
 * Consumes with a prefetch that suits the size of the messages. RabbitMQ limits only their number,
 * and fixes that for each consumer, so a new number takes a new consumer.
 */
export class Prefetch {
  private readonly window: number;
  private generation = 0;
  private consumer = { tag: '', limit: 0, count: 0, bytes: 0 };
  /** Of all that is unsettled, whichever consumer it came to. */
  private bytes = 0;
  /** Since the last review. */
  private largestBytes = 0;
  private changing = false;
  private cancelled = false;
  /** Without their bodies. They go back to the queue once the prefetch is small enough. */
  private readonly surplus: AmqpMessage[] = [];

  constructor(
    private readonly channel: Channel,
    private readonly queue: string,
    window: number,
    private readonly acks: Acks,
    private readonly receiver: Receiver,
  ) {
    this.window = Math.min(window, MAX_COUNT);
  }

  start(): Promise<void> {
    return this.change(Math.min(FIRST_COUNT, this.window));
  }

  cancel(): void {
    this.cancelled = true;
    this.channel.cancel(this.consumer.tag).catch(ignore);
  }

  settled({ fields, content }: AmqpMessage): void {
    const { consumer } = this;
    this.bytes -= content.length;
    if (fields.consumerTag === consumer.tag) {
      consumer.count--;
      consumer.bytes -= content.length;
    }
    this.review();
  }

  private arrived(raw: ConsumeMessage): void {
    const { consumer } = this;
    const { length } = raw.content;
    this.acks.hold(raw);
    this.largestBytes = Math.max(this.largestBytes, length);
    if (this.changing && this.bytes > 2 * WINDOW_BYTES) {
      // Large messages have followed small ones, and a whole window of them may be on its way.
      this.surplus.push({ ...raw, content: Buffer.alloc(0) });
      return;
    }
    this.bytes += length;
    if (raw.fields.consumerTag === consumer.tag) {
      consumer.count++;
      consumer.bytes += length;
    }
    this.review();
    this.receiver.take(raw);
  }

  private review(): void {
    if (this.changing || this.cancelled) return;
    const limit = this.suitableLimit();
    this.largestBytes = 0;
    // A refusal closes the channel, which the subscription hears.
    if (limit !== this.consumer.limit) this.change(limit).catch(ignore);
  }

  private suitableLimit(): number {
    const { limit, count, bytes } = this.consumer;
    if (this.bytes > WINDOW_BYTES) {
      return Math.min(limit, Math.ceil(WINDOW_BYTES / this.largestBytes));
    }
    // It grows only on the evidence of half a prefetch, and if twice as many would fit.
    if (limit === this.window || 2 * count < limit) return limit;
    const fitting = Math.floor((WINDOW_BYTES * count) / bytes);
    return fitting < 2 * limit ? limit : Math.min(fitting, GROWTH * limit, this.window);
  }

  private async change(limit: number): Promise<void> {
    const { channel } = this;
    const previous = this.consumer.tag;
    const consumerTag = `queuepro-${++this.generation}`;
    this.consumer = { tag: consumerTag, limit, count: 0, bytes: 0 };
    this.changing = true;
    const onMessage = (raw: ConsumeMessage | null): void =>
      raw ? this.arrived(raw) : this.receiver.lost();
    // The new one comes first: an auto-delete queue goes with its last consumer.
    await Promise.all([
      channel.prefetch(limit),
      channel.consume(this.queue, onMessage, { consumerTag }),
      previous && channel.cancel(previous),
    ]);
    this.changing = false;
    this.review();
    if (!this.changing) for (const raw of this.surplus.splice(0)) this.acks.nack(raw, true);
  }
}
