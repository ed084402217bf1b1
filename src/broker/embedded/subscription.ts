import { setTimeout as sleep } from 'node:timers/promises';
import { errorMessage } from '../../error-message.js';
import type { Log } from '../../log.js';
import {
  type Delivery,
  type Handler,
  type Message,
  type RefusalHandler,
  type Settlement,
  type Subscription,
  WINDOW_BYTES,
} from '../broker.js';
import { ignoreClosed, RefusedWrite } from './group-commit.js';
import { decode, type Stored } from './queues.js';
import type { Reader, Store } from './store.js';

const REQUEUE_PAUSE_MS = 1000;

class EmbeddedDelivery implements Delivery {
  readonly body: Message['body'];
  readonly headers: Message['headers'];
  readonly properties: Message['properties'];
  readonly redelivered: boolean;
  readonly persistent = true;
  readonly #closed: AbortSignal;

  constructor(stored: Stored, closed: AbortSignal) {
    ({ body: this.body, headers: this.headers, properties: this.properties } = decode(stored));
    this.redelivered = stored[1] === 1;
    this.#closed = closed;
  }

  get revoked(): boolean {
    return this.#closed.aborted;
  }
}

export interface SubscriptionParts {
  store: Store;
  log: Log;
  closed: AbortSignal;
}

export class EmbeddedSubscription implements Subscription, Reader {
  private holder = 0;
  private unsettled = 0;
  private roomBytes = WINDOW_BYTES;
  private onIdle: (() => void) | undefined;
  private stopped: Promise<void> | undefined;

  constructor(
    readonly queue: string,
    private readonly window: number,
    private readonly handler: Handler,
    private readonly onRefused: RefusalHandler | undefined,
    private readonly parts: SubscriptionParts,
  ) {
    this.register().catch(ignoreClosed);
  }

  get active(): boolean {
    const { store } = this.parts;
    return store.readers.has(this) && !store.commits.problem;
  }

  take(queueId: number): () => void {
    const taken = this.parts.store.queues.hold(queueId, this.holder, this.window, this.roomBytes);
    return () => {
      this.unsettled += taken.length;
      for (const stored of taken) void this.deliver(queueId, stored);
    };
  }

  stop(): Promise<void> {
    this.parts.store.readers.delete(this);
    return (this.stopped ??= this.drain());
  }

  private async register(): Promise<void> {
    const { store, closed } = this.parts;
    await store.commits.insist(() => (this.holder = store.sessions.subscribe(this.queue)));
    if (this.stopped || closed.aborted) return;
    store.readers.add(this);
    store.commits.wake();
  }

  private async drain(): Promise<void> {
    const { store, closed } = this.parts;
    if (this.unsettled > 0 && !closed.aborted) {
      const idle = new Promise<void>((resolve) => (this.onIdle = resolve));
      const giveUp = (): void => this.onIdle?.();
      closed.addEventListener('abort', giveUp);
      await idle;
      closed.removeEventListener('abort', giveUp);
    }
    await store.commits.eventually(() => store.sessions.unsubscribe(this.holder));
  }

  private async deliver(queueId: number, stored: Stored): Promise<void> {
    const [id, , , body] = stored;
    this.roomBytes -= body.length;
    try {
      const delivery = new EmbeddedDelivery(stored, this.parts.closed);
      try {
        await this.settle(queueId, id, await this.handler(delivery));
      } catch (error) {
        if (!(error instanceof RefusedWrite && this.onRefused)) throw error;
        await this.settle(queueId, id, await this.onRefused(delivery, error.message));
      }
    } catch (error) {
      await this.requeue(id, error).catch(ignoreClosed);
    }
    // The transaction that settled it still saw no room, so it refilled nothing.
    if (this.roomBytes <= 0) this.parts.store.commits.wake();
    this.roomBytes += body.length;
    if (--this.unsettled === 0) this.onIdle?.();
  }

  private async settle(queueId: number, id: number, settlement: Settlement): Promise<void> {
    const { commits, queues } = this.parts.store;
    while (settlement.next) {
      const { successors } = settlement;
      if (successors.length > 0) await commits.insist(() => queues.add(successors));
      settlement = await settlement.next();
    }
    // No queue here has a dead-letter exchange, so a reject removes it just as an ack does.
    await commits.insist(() => {
      queues.add(settlement.successors);
      queues.remove(queueId, this.holder, id);
    });
  }

  private async requeue(id: number, error: unknown): Promise<void> {
    const { store, log, closed } = this.parts;
    if (closed.aborted) return;
    log.error(
      { queue: this.queue, error: errorMessage(error) },
      'A delivery could not be handled, and goes back to its queue',
    );
    await sleep(REQUEUE_PAUSE_MS, undefined, { ref: false });
    await store.commits.insist(() => store.queues.release(this.holder, id));
  }
}
