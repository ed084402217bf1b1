import type { Channel, Message as AmqpMessage } from 'amqplib';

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
    if (this.due.push(message) === 1) process.nextTick(() => this.flush());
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

function unlessClosed(settle: () => void): void {
  try {
    settle();
  } catch {
    // The channel has closed, so the broker has taken the deliveries back.
  }
}
