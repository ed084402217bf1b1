import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Broker } from '../broker/broker.js';
import type { ConsumerOptions } from '../consumer/options.js';
import type { Log } from '../log.js';
import { sendBatch } from './batch.js';
import { Database } from './database.js';
import {
  consumerDestination,
  type Destination,
  sinkTopology,
  topicDestination,
} from './destinations.js';
import { Notices } from './notices.js';
import type { OutboxOptions } from './options.js';
import { destinationsWithRows, markUnknown } from './rows.js';

/** Polled, since NOTIFY makes the application's commits take turns and LISTEN needs a session. */
const POLL_MS = 20;
const SWEEP_MS = 5_000;
const RETRY_MS = 1_000;
/** How long `close` lets a batch finish, which spares its rows a second sending. */
const CLOSE_WAIT_MS = 1_000;

export interface RelayParts {
  broker: Broker;
  consumers: readonly ConsumerOptions[];
  topics: readonly string[];
  log: Log;
}

/** One step of a task. It resolves with the pause before the next. */
type Step = () => Promise<number | 'done'>;

export function startRelay(options: OutboxOptions, parts: RelayParts): { close(): Promise<void> } {
  return new Relay(options, parts);
}

/** Each destination is drained by a task of its own, so that one that is stuck holds up no other. */
class Relay {
  private readonly broker: Broker;
  private readonly database: Database;
  private readonly notices: Notices;
  private readonly destinations: readonly Destination[];
  private readonly tasks = new Map<string, Promise<void>>();
  private readonly closing = new AbortController();

  constructor({ url }: OutboxOptions, { broker, consumers, topics, log }: RelayParts) {
    this.broker = broker;
    this.database = new Database(url);
    this.notices = new Notices(log, this.database.description);
    this.destinations = [...consumers.map(consumerDestination), ...topics.map(topicDestination)];
    setMaxListeners(0, this.closing.signal);
    if (topics.length > 0) broker.declare(sinkTopology(topics));
    log.info({}, `Relaying the outbox in ${this.database.description}`);
    this.start('poll', () => this.poll());
    this.start('sweep', () => this.sweep());
  }

  async close(): Promise<void> {
    if (this.closing.signal.aborted) return;
    this.closing.abort();
    await Promise.race([
      Promise.all(this.tasks.values()),
      sleep(CLOSE_WAIT_MS, undefined, { ref: false }),
    ]);
    this.database.close();
  }

  private async poll(): Promise<number> {
    const idle = this.destinations.filter(({ name }) => !this.tasks.has(name));
    const names = idle.map(({ name }) => name);
    const withRows = await destinationsWithRows(this.database, names);
    for (const destination of idle.filter(({ name }) => withRows.includes(name))) {
      this.start(destination.name, () => this.drain(destination));
    }
    return POLL_MS;
  }

  private async drain(destination: Destination): Promise<number | 'done'> {
    const { claimed, bad, outage } = await this.database.transaction((client) =>
      sendBatch(client, this.broker, destination),
    );
    this.notices.setAside(bad);
    if (outage) throw outage;
    return claimed > 0 ? 0 : 'done';
  }

  private async sweep(): Promise<number> {
    const known = this.destinations.map(({ name }) => name);
    const unknown = await this.database.transaction((client) => markUnknown(client, known));
    this.notices.setAside(unknown);
    return SWEEP_MS;
  }

  private start(task: string, step: Step): void {
    this.tasks.set(
      task,
      this.repeat(task, step).finally(() => this.tasks.delete(task)),
    );
  }

  private async repeat(task: string, step: Step): Promise<void> {
    const { signal } = this.closing;
    while (!signal.aborted) {
      let pauseMs: number | 'done' = RETRY_MS;
      try {
        pauseMs = await step();
        this.notices.worked(task);
      } catch (error) {
        if (!signal.aborted) this.notices.failed(task, error);
      }
      if (pauseMs === 'done') return;
      if (pauseMs > 0) await sleep(pauseMs, undefined, { signal }).catch(() => undefined);
    }
  }
}
