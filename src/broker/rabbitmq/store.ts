import type { Log } from '../../log.js';
import { BrokerUnavailableError, type Outgoing } from '../broker.js';
import type { Route } from './delay-line.js';
import {
  NO_ROUTE,
  NOT_FOUND,
  PRECONDITION_FAILED,
  replyCode,
  UnstorableError,
} from './failures.js';
import type { Link } from './link.js';
import type { Sender } from './sender.js';
import { Senders } from './senders.js';
import { PATIENCE_MS, pause, pauseAfterMs } from './timing.js';
import type { Topologies } from './topologies.js';

const WARNING_INTERVAL_MS = 10_000;

/** Whoever waits for a store. It goes on until they are revoked. */
export interface Claim {
  readonly revoked: boolean;
  /** Hears the outcome of each attempt at each message. */
  attempted?(failure: Error | undefined): void;
}

interface Batch {
  readonly claim: Claim;
  unstored: number;
  failed: boolean;
  resolve(): void;
  reject(error: Error): void;
}

interface Item {
  readonly batch: Batch;
  readonly message: Outgoing;
  failures: number;
  /** It was on a channel that the broker closed, perhaps because of it. */
  suspect: boolean;
}

/** Publishes until the broker has confirmed, sending again only what it has not. */
export class Store {
  private readonly senders: Senders;
  private readonly pausing = new Map<number, Item[]>();
  private warnedAt = 0;

  constructor(
    private readonly link: Link,
    private readonly topologies: Topologies,
    private readonly log: Log,
    private readonly closed: AbortSignal,
  ) {
    this.senders = new Senders(link);
  }

  /** AMQP has no deadline for a confirm, and a quorum queue with no leader sends none. */
  get problem(): string | undefined {
    const route = this.senders.shared.stuckRoute;
    if (!route) return undefined;
    const to = route.exchange || route.routingKey;
    return `RabbitMQ is not confirming messages to "${to}"; look for a quorum queue without a leader, or a stalled disk`;
  }

  /** To be called every few seconds. */
  review(): void {
    this.senders.shared.review();
  }

  /** Rejects only if a message is unstorable, the claim is revoked or the driver is closed. */
  persist(messages: readonly Outgoing[], claim: Claim): Promise<void> {
    return new Promise((resolve, reject) => {
      const batch = { claim, unstored: messages.length, failed: false, resolve, reject };
      if (messages.length === 0) resolve();
      for (const message of messages) this.attempt({ batch, message, failures: 0, suspect: false });
    });
  }

  /** Gives up once a few seconds have passed without a confirm. */
  publish(messages: readonly Outgoing[]): Promise<void> {
    return new Promise((resolve, reject) => {
      let lastFailure: Error | undefined;
      const claim = {
        revoked: false,
        attempted(failure: Error | undefined): void {
          if (failure) lastFailure = failure;
          else if (!claim.revoked) timer.refresh();
        },
      };
      const timer = setTimeout(() => {
        claim.revoked = true;
        const why = this.link.problem ?? lastFailure?.message;
        reject(why ? new BrokerUnavailableError(why) : this.link.unavailable());
      }, PATIENCE_MS);
      void this.persist(messages, claim)
        .then(resolve, reject)
        .finally(() => {
          claim.revoked = true;
          clearTimeout(timer);
        });
    });
  }

  private attempt(item: Item): void {
    if (item.batch.failed) return;
    if (item.batch.claim.revoked || this.closed.aborted) {
      return fail(item.batch, this.link.unavailable());
    }
    try {
      if (this.link.blocked) throw this.link.unavailable();
      const route = this.topologies.route(item.message);
      if (!(route instanceof Promise)) return this.send(item, route);
      route.then(
        (found) => this.send(item, found),
        (error: Error) => this.failed(item, error, false),
      );
    } catch (error) {
      this.failed(item, error as Error, false);
    }
  }

  private send(item: Item, route: Route): void {
    const { batch, message } = item;
    if (batch.claim.revoked) return fail(batch, this.link.unavailable());
    const sender = this.senderFor(item, route);
    sender.send({
      message,
      route,
      claim: batch.claim,
      done: (failure, sent) => {
        if (!failure) succeed(batch);
        else if (sender === this.senders.solitary) this.failedAlone(item, failure, sent);
        else this.failed(item, failure, sent);
      },
    });
  }

  private senderFor({ message, suspect }: Item, route: Route): Sender {
    const { senders } = this;
    if (suspect || message.body.length >= senders.riskyBodyBytes) return senders.solitary;
    return message.bestEffort ? senders.forExchange(route.exchange) : senders.shared;
  }

  private failedAlone(item: Item, failure: Error, sent: boolean): void {
    if (replyCode(failure) !== PRECONDITION_FAILED) return this.failed(item, failure, sent);
    const limitBytes = /larger than (?:configured )?max size (\d+)/.exec(failure.message)?.[1];
    if (limitBytes)
      this.senders.riskyBodyBytes = Math.min(this.senders.riskyBodyBytes, +limitBytes);
    this.failed(item, new UnstorableError(`RabbitMQ refused a message: ${failure.message}`), sent);
  }

  private failed(item: Item, failure: Error, sent: boolean): void {
    const { batch, message } = item;
    const code = replyCode(failure);
    const unstorable = failure instanceof UnstorableError;
    const missing = code === NO_ROUTE || code === NOT_FOUND;
    const mendable = missing && this.topologies.owners(message.to).length > 0;
    if (message.bestEffort && (sent || unstorable) && !mendable) {
      this.log.debug({ cause: failure.message }, 'Dropped a reply or a topic message');
      return succeed(batch);
    }
    if (unstorable) return fail(batch, failure);
    if (mendable) this.topologies.doubt(message.to);
    if (code !== undefined && code !== NO_ROUTE) item.suspect = true;
    batch.claim.attempted?.(failure);
    if (item.failures > 0) this.warn(failure);
    this.attemptAfter(pauseAfterMs(item.failures++), item);
  }

  /** Messages fail in thousands when a link goes, so they share a timer. */
  private attemptAfter(ms: number, item: Item): void {
    const others = this.pausing.get(ms);
    if (others) return void others.push(item);
    const items = [item];
    this.pausing.set(ms, items);
    void pause(ms, this.closed).then(() => {
      this.pausing.delete(ms);
      for (const each of items) this.attempt(each);
    });
  }

  private warn(failure: Error): void {
    // Trouble with the link or a topology is logged where it is found.
    if (failure instanceof BrokerUnavailableError) return;
    if (Date.now() - this.warnedAt < WARNING_INTERVAL_MS) return;
    this.warnedAt = Date.now();
    this.log.warn({ cause: failure.message }, 'RabbitMQ did not store a message; trying again');
  }
}

function succeed(batch: Batch): void {
  batch.claim.attempted?.(undefined);
  if (--batch.unstored === 0) batch.resolve();
}

function fail(batch: Batch, error: Error): void {
  batch.failed = true;
  batch.reject(error);
}
