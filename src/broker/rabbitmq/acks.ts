// Not the global, which a user's test may fake, so that the flush would never come.
import { setImmediate } from 'node:timers';
import type { Channel, Message as AmqpMessage } from 'amqplib';
import { ignore } from './timing.js';

/** Settles the deliveries of one channel, with as few frames as is safe. */
export class Acks {
  /** Delivery tags, in rising order. */
  private readonly held = new Set<number>();
  private due: AmqpMessage[] = [];

  constructor(private readonly channel: Channel) {}

  hold(message: AmqpMessage): void {
    this.held.add(message.fields.deliveryTag);
  }

  ack(message: AmqpMessage): void {
    this.held.delete(message.fields.deliveryTag);
    // Not on the next tick, which comes after each socket's answer and so after each job.
    if (this.due.push(message) === 1) setImmediate(() => this.flush());
  }

  nack(message: AmqpMessage, requeue: boolean): void {
    this.held.delete(message.fields.deliveryTag);
    unlessClosed(() => this.channel.nack(message, false, requeue));
  }

  /** One frame covers all that is older than the oldest held delivery; the rest do not wait for it. */
  flush(): void {
    const { channel, due } = this;
    this.due = [];
    const [oldestHeld = Infinity] = this.held;
    unlessClosed(() => {
      let covering: AmqpMessage | undefined;
      for (const message of due) {
        const tag = message.fields.deliveryTag;
        if (tag > oldestHeld) channel.ack(message);
        else if (!covering || tag > covering.fields.deliveryTag) covering = message;
      }
      if (covering) channel.ack(covering, true);
    });
  }
}

/**
 * Resolves once the acks sent so far will outlast the channel. RabbitMQ holds back those for a busy
 * quorum queue until it hears from that queue, and drops them if the channel closes first. A brief
 * consumer makes it hear. The one message that this may take goes back with the channel.
 */
export async function secureAcks(channel: Channel, queue: string): Promise<void> {
  // A quorum queue takes messages back in the order of their consumers' tags.
  const consumerTag = 'the-last';
  await channel.prefetch(1);
  await channel.consume(queue, ignore, { consumerTag });
  await channel.cancel(consumerTag);
}

function unlessClosed(settle: () => void): void {
  try {
    settle();
  } catch {
    // The channel has closed, so the broker has taken the deliveries back.
  }
}
