import type { Channel, Message as AmqpMessage } from 'amqplib';
import { errorMessage } from '../../error-message.js';
import type {
  Delivery,
  Message,
  MessageHeaders,
  MessageProperties,
  Outgoing,
  Settlement,
} from '../broker.js';
import { Acks } from './acks.js';
import { isMarkedBounced, markBounced, wasRejectedFrom, type Rejections } from './bounces.js';
import type { Context } from './context.js';
import { UnstorableError } from './failures.js';
import { closeChannel } from './link.js';
import { pause, RETRY_PAUSE_MS } from './timing.js';

const MAX_REASON_LENGTH = 500;

export class RabbitMqDelivery implements Delivery {
  readonly body: Buffer;
  readonly headers: MessageHeaders;
  readonly properties: MessageProperties;
  readonly redelivered: boolean;
  readonly persistent: boolean;
  readonly #raw: AmqpMessage;
  readonly #intake: Intake;

  constructor(raw: AmqpMessage, message: Message, intake: Intake) {
    this.body = message.body;
    this.headers = message.headers;
    this.properties = message.properties;
    this.redelivered = raw.fields.redelivered;
    this.persistent = raw.properties.deliveryMode === 2;
    this.#raw = raw;
    this.#intake = intake;
  }

  get revoked(): boolean {
    return this.#intake.revoked;
  }

  /** With the bookkeeping that `headers` leaves out. */
  get storedHeaders(): MessageHeaders | undefined {
    return this.#raw.properties.headers;
  }
}

export type RabbitMqHandler = (delivery: RabbitMqDelivery) => Promise<Settlement>;

/** The deliveries of one channel: each is handled, its successors are stored, then it is settled. */
export class Intake {
  revoked = false;

  private readonly acks: Acks;
  private handling = 0;
  private finished: Promise<void> | undefined;
  private onIdle: (() => void) | undefined;

  constructor(
    private readonly context: Context,
    private readonly channel: Channel,
    private readonly queue: string,
    private readonly handler: RabbitMqHandler,
    private readonly rejections: Rejections,
  ) {
    this.acks = new Acks(channel);
    channel.once('close', () => (this.revoked = true));
  }

  take(raw: AmqpMessage): void {
    this.acks.hold(raw);
    if (!this.finished) void this.handle(raw);
  }

  /** Lets those being handled settle. Closing the channel gives back any that came since. */
  finish(): Promise<void> {
    return (this.finished ??= new Promise<void>((resolve) => {
      this.onIdle = resolve;
      if (this.handling === 0) resolve();
    }).then(() => {
      this.acks.flush();
      return closeChannel(this.channel);
    }));
  }

  private async handle(raw: AmqpMessage): Promise<void> {
    const { context, acks, queue } = this;
    const cameBack = wasRejectedFrom(queue, raw);
    if (cameBack && this.rejections.recall(raw.content)) {
      context.log.debug({ queue }, 'Dropped a rejected message that came back to its queue');
      return acks.ack(raw);
    }
    const bounced = cameBack || isMarkedBounced(raw);
    const delivery = new RabbitMqDelivery(raw, context.topologies.read(raw), this);
    this.handling++;
    try {
      let settlement = await this.handler(delivery);
      for (;;) {
        const { successors } = settlement;
        if (successors.length > 0)
          await this.store(bounced ? successors.map(markBounced) : successors);
        if (!settlement.next || this.revoked) break;
        settlement = await settlement.next();
      }
      if (settlement.reject && !bounced) this.reject(raw);
      else acks.ack(raw);
    } catch (error) {
      await this.recover(raw, delivery, error);
    } finally {
      if (--this.handling === 0) this.onIdle?.();
    }
  }

  /** A reply goes out only once what it reports has been stored. */
  private store(successors: readonly Outgoing[]): Promise<void> {
    const { store } = this.context;
    if (!successors.some((each) => each.bestEffort)) return store.persist(successors, this);
    const durable = successors.filter((each) => !each.bestEffort);
    const replies = successors.filter((each) => each.bestEffort);
    return store.persist(durable, this).then(() => store.persist(replies, this));
  }

  private reject(raw: AmqpMessage): void {
    if (!this.revoked) this.rejections.remember(raw.content);
    this.acks.nack(raw, false);
  }

  private async recover(raw: AmqpMessage, delivery: Message, error: unknown): Promise<void> {
    const { log, closed } = this.context;
    if (this.revoked || closed.aborted) return;
    const fields = { queue: this.queue, cause: errorMessage(error) };
    if (error instanceof UnstorableError) {
      log.error(fields, `A message cannot be stored; moving its origin to ${this.queue}.refused`);
      if (await this.setAside(delivery, error)) this.acks.ack(raw);
    } else {
      log.warn(fields, 'A message could not be handled, and goes back to its queue');
      await pause(RETRY_PAUSE_MS, closed);
      this.acks.nack(raw, true);
    }
  }

  /** Requeueing would repeat the work for ever. If even this fails, the delivery stays held. */
  private async setAside({ body, headers, properties }: Message, why: Error): Promise<boolean> {
    const { topologies, store } = this.context;
    const queue = `${this.queue}.refused`;
    topologies.add({ name: queue, queues: [{ name: queue }], exchanges: [] });
    const reason = { 'x-queuepro-refused': why.message.slice(0, MAX_REASON_LENGTH) };
    const message = { to: { queue }, body, properties, headers: { ...headers, ...reason } };
    return store.persist([message], this).then(
      () => true,
      () => false,
    );
  }
}
