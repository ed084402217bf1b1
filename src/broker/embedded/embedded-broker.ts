import { setMaxListeners } from 'node:events';
import { resolve } from 'node:path';
import { errorMessage } from '../../error-message.js';
import type { Log } from '../../log.js';
import {
  type Broker,
  BrokerUnavailableError,
  type Handler,
  type Listener,
  type Message,
  type Outgoing,
  type QueueStats,
  type RefusalHandler,
  type ScanStep,
  type Subscription,
  type Topology,
} from '../broker.js';
import type { EmbeddedOptions } from '../options.js';
import { closedError, ignoreClosed } from './group-commit.js';
import { EmbeddedListener } from './listener.js';
import { Scan } from './scan.js';
import { Store } from './store.js';
import { EmbeddedSubscription } from './subscription.js';

const FILE_NAME = 'queuepro.db';
const CLOSE_WAIT_MS = 1000;

/** A broker in one SQLite file, which the processes of one machine share. */
export class EmbeddedBroker implements Broker {
  readonly description: string;
  private readonly store: Store;
  private readonly scans = new Set<Scan>();
  private readonly closed = new AbortController();
  private closing: Promise<void> | undefined;
  private prepared = false;

  /** Throws `BrokerUnavailableError` if the file cannot be opened, since waiting would not help. */
  constructor(
    options: EmbeddedOptions,
    private readonly log: Log,
  ) {
    const path = resolve(options.dataDir, FILE_NAME);
    this.description = `embedded (${path})`;
    setMaxListeners(0, this.closed.signal);
    try {
      this.store = new Store(path, log);
    } catch (cause) {
      throw new BrokerUnavailableError(`Cannot open ${path}: ${errorMessage(cause)}`, { cause });
    }
  }

  get problem(): string | undefined {
    return this.closing ? closedError().message : this.store.commits.problem;
  }

  declare(topology: Topology): void {
    this.prepared = false;
    this.store.commits.insist(() => this.store.routes.declare(topology)).catch(ignoreClosed);
  }

  publish(messages: readonly Outgoing[]): Promise<void> {
    return this.store.commits.attempt(() => this.store.queues.add(messages));
  }

  consume(
    queue: string,
    window: number,
    handler: Handler,
    onRefused?: RefusalHandler,
  ): Subscription {
    const parts = { store: this.store, log: this.log, closed: this.closed.signal };
    return new EmbeddedSubscription(queue, window, handler, onRefused, parts);
  }

  async listen(
    onMessage: (message: Message) => void,
    source?: { exchange: string; routingKey: string },
  ): Promise<Listener> {
    const { commits, routes, sessions, readers } = this.store;
    const listener = new EmbeddedListener(onMessage, this.store, this.log);
    await commits.attempt(() => routes.addListener(listener.queue, sessions.join(), source));
    readers.add(listener);
    commits.wake();
    return listener;
  }

  async scan(queue: string, visit: (message: Message) => ScanStep): Promise<void> {
    const scan = await this.read(() => new Scan(queue, visit, this.store));
    if (this.closing) throw closedError();
    this.scans.add(scan);
    await scan.run().finally(() => this.scans.delete(scan));
  }

  stats(queue: string): Promise<QueueStats> {
    return this.read(() => this.store.queues.stats(queue));
  }

  waiting(topologyName: string): Promise<number> {
    return this.read(() => this.store.queues.waiting(topologyName));
  }

  close(): Promise<void> {
    return (this.closing ??= this.shutDown());
  }

  /** Reads need no lock, but the first waits for what was declared and for dead workers' messages. */
  private async read<Result>(query: () => Result): Promise<Result> {
    if (!this.prepared && !this.problem) {
      await this.store.commits.attempt(() => (this.prepared = true)).catch(() => undefined);
    }
    if (this.closing) throw closedError();
    try {
      return query();
    } catch (cause) {
      const reason = `Cannot read ${this.store.database.path}: ${errorMessage(cause)}`;
      throw new BrokerUnavailableError(reason, { cause });
    }
  }

  private async shutDown(): Promise<void> {
    const { commits, readers, sessions } = this.store;
    readers.clear();
    for (const scan of this.scans) scan.abort();
    this.closed.abort();
    await commits.finish(() => sessions.clear(), CLOSE_WAIT_MS);
    this.store.close();
  }
}
