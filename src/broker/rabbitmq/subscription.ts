import type { Channel } from 'amqplib';
import type { RefusalHandler, Subscription } from '../broker.js';
import { Rejections } from './bounces.js';
import type { Context } from './context.js';
import type { RabbitMqHandler } from './delivery.js';
import { Intake } from './intake.js';
import { Overruns } from './overruns.js';
import type { Terms } from './settler.js';
import { CANCELLED, StandingConsumer } from './standing-consumer.js';

export class RabbitMqSubscription extends StandingConsumer implements Subscription {
  /** More than one while deliveries from before a cancel or a reconnect are still being handled. */
  private readonly intakes = new Map<Channel, Intake>();
  private readonly terms: Terms;

  constructor(
    context: Context,
    queue: string,
    window: number,
    handler: RabbitMqHandler,
    onRefused?: RefusalHandler,
  ) {
    super(context, queue, { queue });
    const memory = { rejections: new Rejections(), overruns: new Overruns() };
    this.terms = { context, queue, window, handler, onRefused, ...memory };
    void this.run();
  }

  async stop(): Promise<void> {
    this.halt();
    await Promise.all([...this.intakes.values()].map((intake) => intake.finish()));
  }

  protected attach(channel: Channel, lost: (cause: unknown) => void): Promise<void> {
    const intake = new Intake(channel, this.terms, () => lost(CANCELLED));
    this.intakes.set(channel, intake);
    return intake.prefetch.start();
  }

  /** The channel stays open for those being handled: a deleted queue cannot deliver them again. */
  protected override detach(channel: Channel): void {
    const intake = this.intakes.get(channel);
    if (!intake) return super.detach(channel);
    intake.prefetch.cancel();
    void intake.finish().then(() => this.intakes.delete(channel));
  }
}
