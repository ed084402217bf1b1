import type { Channel, Message as AmqpMessage } from 'amqplib';
import { BrokerUnavailableError, type Message, type ScanStep } from '../broker.js';
import type { Context } from './context.js';
import { closeChannel } from './link.js';
import { PATIENCE_MS, within } from './timing.js';

const FIRST_BATCH = 64;
/** The most that a quorum queue hands to one consumer. */
const MAX_BATCH = 2_000;
const MAX_BATCH_BYTES = 32 * 1024 * 1024;
const QUIET_MS = 200;

/**
 * One pass over a queue. Kept messages stay unacknowledged until the end, and each batch has a
 * consumer of its own, whose prefetch is what bounds the memory used here.
 */
export class Scan {
  /** How many of the messages that were in the queue at the start stay in it. */
  staying = 0;

  private lastKept: AmqpMessage | undefined;
  private batches = 0;
  private stopped = false;
  private failure: Error | undefined;
  private amongRequeued = false;

  constructor(
    private readonly context: Context,
    private readonly channel: Channel,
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
      // A closing channel gives back the messages of its consumers in no particular order.
      if (this.lastKept && this.batches > 1) this.channel.nack(this.lastKept, true, true);
      await this.ask(this.channel.checkQueue(this.queue));
    } finally {
      await closeChannel(this.channel);
    }
  }

  private async readBatch(size: number): Promise<{ count: number; bytes: number }> {
    const { channel, queue } = this;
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
    // RabbitMQ requeues consumer by consumer, in the order of their tags.
    const consumerTag = `scan-${String(++this.batches).padStart(9, '0')}`;
    await this.ask(channel.prefetch(size));
    await this.ask(channel.consume(queue, take, { consumerTag }));
    await this.untilFullOrEmpty(full, batch);
    await this.ask(channel.cancel(consumerTag));
    for (const raw of await Promise.all(removals)) if (raw) channel.ack(raw);
    this.staying -= removals.length;
    return batch;
  }

  /** Messages may expire or go to other consumers, so a batch does not always fill. */
  private async untilFullOrEmpty(full: Promise<boolean>, batch: { count: number }): Promise<void> {
    let progress = { count: 0, at: Date.now() };
    while (!(await within(QUIET_MS, full, () => false))) {
      if ((await this.ask(this.channel.checkQueue(this.queue))).messageCount === 0) return;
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
    this.lastKept = raw;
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
