import type { Message as AmqpMessage } from 'amqplib';
import { errorMessage } from '../../error-message.js';
import type { Message, Outgoing, RefusalHandler, Settlement } from '../broker.js';
import type { Acks } from './acks.js';
import { isMarkedBounced, markBounced, wasRejectedFrom, type Rejections } from './bounces.js';
import type { Context } from './context.js';
import type { RabbitMqDelivery, RabbitMqHandler } from './delivery.js';
import { UnstorableError } from './failures.js';
import type { Overruns } from './overruns.js';
import type { Claim } from './store.js';
import { pause, RETRY_PAUSE_MS } from './timing.js';

const MAX_REASON_LENGTH = 500;

/** What a subscription keeps from one channel to the next. */
export interface Terms {
  readonly context: Context;
  readonly queue: string;
  readonly window: number;
  readonly handler: RabbitMqHandler;
  readonly onRefused: RefusalHandler | undefined;
  readonly rejections: Rejections;
  readonly overruns: Overruns;
}

/** Has a delivery handled, stores its successors, and only then settles it. */
export class Settler {
  constructor(
    private readonly terms: Terms,
    private readonly acks: Acks,
    private readonly claim: Claim,
  ) {}

  /** Never rejects. Resolves to whether what replaces the delivery has been stored. */
  async settle(raw: AmqpMessage, delivery: RabbitMqDelivery): Promise<boolean> {
    const { context, queue, handler, rejections, overruns } = this.terms;
    if (wasRejectedFrom(queue, raw) && rejections.recall(raw.content)) {
      context.log.debug({ queue }, 'Dropped a rejected message that came back to its queue');
      return this.ack(raw);
    }
    const overrun = delivery.redelivered && overruns.claim(delivery);
    if (overrun && (await overrun)) return this.ack(raw);
    try {
      return await this.carryOut(raw, await handler(delivery));
    } catch (error) {
      return this.recover(raw, delivery, error);
    }
  }

  private async carryOut(raw: AmqpMessage, settlement: Settlement): Promise<boolean> {
    const { queue, rejections } = this.terms;
    const bounced = wasRejectedFrom(queue, raw) || isMarkedBounced(raw);
    for (;;) {
      const { successors } = settlement;
      if (successors.length > 0)
        await this.store(bounced ? successors.map(markBounced) : successors);
      if (this.claim.revoked) return false;
      if (!settlement.next) break;
      settlement = await settlement.next();
    }
    if (!settlement.reject || bounced) return this.ack(raw);
    rejections.remember(raw.content);
    this.acks.nack(raw, false);
    return true;
  }

  private ack(raw: AmqpMessage): true {
    this.acks.ack(raw);
    return true;
  }

  /** A reply goes out only once what it reports has been stored. */
  private store(successors: readonly Outgoing[]): Promise<void> {
    const { claim } = this;
    const { store } = this.terms.context;
    if (!successors.some((each) => each.bestEffort)) return store.persist(successors, claim);
    const durable = successors.filter((each) => !each.bestEffort);
    const replies = successors.filter((each) => each.bestEffort);
    return store.persist(durable, claim).then(() => store.persist(replies, claim));
  }

  private async recover(
    raw: AmqpMessage,
    delivery: RabbitMqDelivery,
    error: unknown,
  ): Promise<boolean> {
    const { context, queue, onRefused } = this.terms;
    if (this.claim.revoked || context.closed.aborted) return false;
    const cause = errorMessage(error);
    if (error instanceof UnstorableError) {
      // Requeueing would repeat the work for ever. If even this fails, the delivery stays held.
      const replacement = onRefused?.(delivery, cause) ?? this.setAside(delivery, cause);
      return replacement
        .then((settlement) => this.carryOut(raw, settlement))
        .catch((failure) => {
          const fields = { queue, cause: errorMessage(failure) };
          context.log.error(
            fields,
            'Nothing can be stored in place of a message, so it stays held',
          );
          return false;
        });
    }
    context.log.warn(
      { queue, cause },
      'A message could not be handled, and goes back to its queue',
    );
    await pause(RETRY_PAUSE_MS, context.closed);
    this.acks.nack(raw, true);
    return false;
  }

  /** For a subscription that has no dead queue, such as the relay's. */
  private setAside({ body, headers, properties }: Message, cause: string): Promise<Settlement> {
    const { topologies, log } = this.terms.context;
    const queue = `${this.terms.queue}.refused`;
    log.error({ cause }, `A message cannot be stored; moving its origin to ${queue}`);
    topologies.add({ name: queue, queues: [{ name: queue }], exchanges: [] });
    const reason = { 'x-queuepro-refused': cause.slice(0, MAX_REASON_LENGTH) };
    const message = { to: { queue }, body, properties, headers: { ...headers, ...reason } };
    return Promise.resolve({ successors: [message] });
  }
}
