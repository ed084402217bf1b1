import type { Channel } from 'amqplib';
import type { Subscription } from '../broker.js';
import { Rejections } from './bounces.js';
import type { Context } from './context.js';
import { Intake, type RabbitMqHandler } from './intake.js';
import { CANCELLED, StandingConsumer } from './standing-consumer.js';
import { ignore } from './timing.js';

/** AMQP counts a prefetch in 16 bits. */
const MAX_WINDOW = 65_535;
const CONSUMER_TAG = 'queuepro';

export class RabbitMqSubscription extends StandingConsumer implements Subscription {
  /** More than one while deliveries from before a cancel or a reconnect are still being handled. */
  private readonly intakes = new Map<Channel, Intake>();
  private readonly rejections = new Rejections();

  constructor(
    context: Context,
    queue: string,
    private readonly window: number,
    private readonly handler: RabbitMqHandler,
  ) {
    super(context, queue, { queue });
    void this.run();
  }

  async stop(): Promise<void> {
    this.halt();
    await Promise.all([...this.intakes.values()].map((intake) => intake.finish()));
  }

  protected async attach(channel: Channel, lost: (cause: unknown) => void): Promise<void> {
    const intake = new Intake(this.context, channel, this.queue, this.handler, this.rejections);
    this.intakes.set(channel, intake);
    await channel.prefetch(Math.min(this.window, MAX_WINDOW));
    await channel.consume(this.queue, (raw) => (raw ? intake.take(raw) : lost(CANCELLED)), {
      consumerTag: CONSUMER_TAG,
    });
  }

  /** The channel stays open for those being handled: a deleted queue cannot deliver them again. */
  protected override detach(channel: Channel): void {
    const intake = this.intakes.get(channel);
    if (!intake) return super.detach(channel);
    if (this.stopped) channel.cancel(CONSUMER_TAG).catch(ignore);
    void intake.finish().then(() => this.intakes.delete(channel));
  }
}
