import { randomUUID } from 'node:crypto';
import type { Channel, Message as AmqpMessage } from 'amqplib';
import { errorMessage } from '../../error-message.js';
import { within } from '../../within.js';
import type { Listener, Message } from '../broker.js';
import type { Context } from './context.js';
import type { SpareChannel } from './spare-channel.js';
import { CANCELLED, StandingConsumer } from './standing-consumer.js';
import { ignore, PATIENCE_MS, REBIND_INTERVAL_MS, RETRY_PAUSE_MS } from './timing.js';

/** Beyond these, the oldest messages are dropped. */
const LIMITS = { 'x-max-length': 10_000, 'x-max-length-bytes': 64 * 1024 * 1024 };

export class RabbitMqListener extends StandingConsumer implements Listener {
  private onAttached: () => void = ignore;

  constructor(
    context: Context,
    private readonly spare: SpareChannel,
    private readonly onMessage: (message: Message) => void,
    private readonly source?: { exchange: string; routingKey: string },
  ) {
    const queue = `queuepro.listener.${randomUUID()}`;
    super(context, queue, source ?? { queue });
  }

  async start(): Promise<this> {
    const attached = new Promise<void>((resolve) => {
      this.onAttached = resolve;
      void this.run().then(resolve);
    });
    await within(PATIENCE_MS, attached, () => void this.close());
    if (this.stopped || this.context.closed.aborted) throw this.context.link.unavailable();
    return this;
  }

  async close(): Promise<void> {
    this.halt();
    // An exclusive queue goes with its connection.
    if (this.context.link.problem) return;
    const deleted = this.spare.run((channel) => channel.deleteQueue(this.queue));
    await within<unknown>(RETRY_PAUSE_MS, deleted.catch(ignore), ignore);
  }

  protected async attach(channel: Channel, lost: (cause: unknown) => void): Promise<void> {
    const { queue, source } = this;
    await channel.assertQueue(queue, { exclusive: true, durable: false, arguments: LIMITS });
    if (source) {
      const bind = (): Promise<unknown> =>
        channel.bindQueue(queue, source.exchange, source.routingKey);
      await bind();
      const timer = setInterval(() => void bind().catch(ignore), REBIND_INTERVAL_MS).unref();
      channel.once('close', () => clearInterval(timer));
    }
    await channel.consume(queue, (raw) => (raw ? this.hear(raw) : lost(CANCELLED)), {
      noAck: true,
    });
    this.onAttached();
  }

  private hear(raw: AmqpMessage): void {
    try {
      if (!this.stopped) this.onMessage(this.context.topologies.read(raw));
    } catch (error) {
      // amqplib would close the channel, and with it drop the messages behind this one.
      this.context.log.error({ cause: errorMessage(error) }, 'A listener threw');
    }
  }
}
