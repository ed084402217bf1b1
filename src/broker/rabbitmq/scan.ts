import type { Channel, Message as AmqpMessage } from 'amqplib';
import { within } from '../../within.js';
import { BrokerUnavailableError, type Message, type ScanStep } from '../broker.js';
import { secureAcks } from './acks.js';
import type { Context } from './context.js';
import { closeChannel } from './link.js';
import { ignore, PATIENCE_MS } from './timing.js';

const FIRST_BATCH = 64;
const MAX_BATCH = 2_000;
const MAX_BATCH_BYTES = 32 * 1024 * 1024;
/** A quorum queue takes back a channel's messages in the order of its consumers' tags, up to 32. */
const BATCHES_PER_CHANNEL = 30;
const QUIET_MS = 200;

/**
 * One pass over a queue. Kept messages stay unacknowledged until the end, and each batch has a
 * consumer of its own, whose prefetch is what bounds the memory used here.
 */
export class Scan {
  /** How many of the messages that were in the queue at the start stay in it. */
  staying = 0;

  private readonly channels: Channel[] = [];
  private batches = 0;
  private stopped = false;
  private failure: Error | undefined;
  private amongRequeued = false;

  constructor(
    private readonly context: Context,
    private readonly queue: string,
    private readonly visit: (message: Message) => ScanStep,
  ) {}

  /** `onVisited` hears that all has been visited, when only keeping the order remains to be done. */
  async run(depth: number, onVisited: () => void): Promise<void> {
    try {
      this.staying = depth;
      let size = FIRST_BATCH;
      for (let left = depth; left > 0;) {
        const { count, bytes } = await this.readBatch(Math.min(size, left));
        if (this.failure) throw this.failure;
        // A quorum queue puts a message back behind those put back before, so take all of those.
        if (count === 0 || (this.stopped && !this.amongRequeued)) break;
        if (this.stopped) onVisited();
        left -= count;
        size = Math.min(size * 4, MAX_BATCH, Math.ceil((MAX_BATCH_BYTES * count) / (bytes + 1)));
      }
    } finally {
      // Closing keeps the order of what it gives back. On a quorum queue, a nack does not.
      for (const channel of this.channels) {
        const hasAcks = this.staying < depth && channel === this.channels.at(-1);
        if (hasAcks) await this.ask(secureAcks(channel, this.queue)).catch(ignore);
        await closeChannel(channel);
      }
    }
  }

  private async nextChannel(): Promise<Channel> {
    const index = Math.floor(this.batches++ / BATCHES_PER_CHANNEL);
    return (this.channels[index] ??= await this.ask(this.context.link.channel()));
  }

  private async readBatch(size: number): Promise<{ count: number; bytes: number }> {
    const { queue } = this;
    const channel = await this.nextChannel();
    const batch = { count: 0, bytes: 0 };
    const removals: Promise<AmqpMessage | undefined>[] = [];
    let filled: (full: boolean) => void;
    const full = new Promise<boolean>((resolve) => (filled = resolve));
    const take = (raw: AmqpMessage | null): void => {
      if (raw) {
        batch.bytes += raw.content.length;
        const removal = this.look(raw);
        if (removal) removals.push(removal);
      }
      if (!raw || ++batch.count === size) filled(true);
    };
    const consumerTag = `scan-${String(this.batches).padStart(9, '0')}`;
    await this.ask(channel.prefetch(size));
    await this.ask(channel.consume(queue, take, { consumerTag }));
    await this.untilFullOrEmpty(channel, full, batch);
    await this.ask(channel.cancel(consumerTag));
    if (removals.length > 0) await this.ask(remove(channel, queue, await Promise.all(removals)));
    this.staying -= removals.length;
    return batch;
  }

  /** Messages may expire or go to other consumers, so a batch does not always fill. */
  private async untilFullOrEmpty(
    channel: Channel,
    full: Promise<boolean>,
    batch: { count: number },
  ): Promise<void> {
    let progress = { count: 0, at: Date.now() };
    while (!(await within(QUIET_MS, full, () => false))) {
      if ((await this.ask(channel.checkQueue(this.queue))).messageCount === 0) return;
      if (batch.count > progress.count) progress = { count: batch.count, at: Date.now() };
      if (Date.now() - progress.at > PATIENCE_MS) {
        throw new BrokerUnavailableError(
          `RabbitMQ does not hand out the messages of ${this.queue}`,
        );
      }
    }
  }

  /** If it is to be removed: resolves to the message once that is safe. */
  private look(raw: AmqpMessage): Promise<AmqpMessage | undefined> | undefined {
    const { fields, properties } = raw;
    this.amongRequeued = fields.redelivered && 'x-delivery-count' in (properties.headers ?? {});
    const step = this.stopped ? 'stop' : this.step(raw);
    if (typeof step === 'object') {
      return this.context.store.publish(step.successors).then(
        () => raw,
        (error) => void this.fail(error),
      );
    }
    this.stopped = step === 'stop';
    return undefined;
  }

  private step(raw: AmqpMessage): ScanStep {
    try {
      return this.visit(this.context.topologies.read(raw));
    } catch (error) {
      return this.fail(error);
    }
  }

  private fail(error: unknown): 'stop' {
    this.failure ??= error as Error;
    this.stopped = true;
    return 'stop';
  }

  private ask<T>(command: Promise<T>): Promise<T> {
    return this.context.link.answer(command);
  }
}

/** An ack has no answer, so a question after it shows that the broker has read it. */
async function remove(
  channel: Channel,
  queue: string,
  messages: (AmqpMessage | undefined)[],
): Promise<void> {
  for (const raw of messages) if (raw) channel.ack(raw);
  await channel.checkQueue(queue);
}
