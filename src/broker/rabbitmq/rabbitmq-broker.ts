import { setMaxListeners } from 'node:events';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Log } from '../../log.js';
import type {
  Broker,
  Handler,
  Listener,
  Message,
  Outgoing,
  QueueStats,
  RefusalHandler,
  ScanStep,
  Settlement,
  Subscription,
  Topology,
} from '../broker.js';
import type { RabbitMqOptions } from '../options.js';
import type { Context } from './context.js';
import { readTransit, relayQueue } from './delay-line.js';
import { NOT_FOUND, replyCode, withoutCredentials } from './failures.js';
import type { RabbitMqDelivery } from './delivery.js';
import { Link } from './link.js';
import { RabbitMqListener } from './listener.js';
import { ScanTurns } from './scan-turns.js';
import { SpareChannel } from './spare-channel.js';
import { Store } from './store.js';
import { RabbitMqSubscription } from './subscription.js';
import { ignore, REBIND_INTERVAL_MS } from './timing.js';
import { Topologies } from './topologies.js';

const RELAY_WINDOW = 256;

export class RabbitMqBroker implements Broker {
  readonly description: string;

  // An alarm stops the broker reading from a connection that publishes, acks included.
  private readonly publishing: Link;
  private readonly consuming: Link;
  private readonly context: Context;
  private readonly spare: SpareChannel;
  private readonly scans: ScanTurns;
  private readonly relays = new Map<string, Subscription>();
  private readonly closed = new AbortController();
  private readonly repairTimer: NodeJS.Timeout;
  private readonly loggedProblems = new Set<string>();

  constructor(options: RabbitMqOptions, log: Log) {
    this.description = options.urls.map(withoutCredentials).join(', ');
    const publishing = (this.publishing = new Link(options, 'publisher'));
    const consuming = (this.consuming = new Link(options, 'consumer'));
    const closed = this.closed.signal;
    setMaxListeners(0, closed);
    const topologies = new Topologies(
      options,
      () => (consuming.started ? consuming : publishing),
      () => this.logProblem(),
      closed,
    );
    const store = new Store(publishing, topologies, log, closed);
    this.context = { link: consuming, topologies, store, log, closed };
    this.spare = new SpareChannel(() => consuming);
    this.scans = new ScanTurns(this.context, this.spare, (queue) => this.stats(queue));
    publishing.on('problem', () => this.logProblem());
    // The node that answers next may never have heard of them.
    publishing.on('down', () => topologies.all.forEach((each) => each.doubt()));
    const repair = (): void => topologies.all.forEach((each) => void each.repair());
    publishing.on('up', repair);
    this.repairTimer = setInterval(() => {
      repair();
      store.review();
      this.logProblem();
    }, REBIND_INTERVAL_MS).unref();
  }

  get problem(): string | undefined {
    this.publishing.start();
    const { topologies, store } = this.context;
    return [this.publishing, ...topologies.all, store].find((each) => each.problem)?.problem;
  }

  declare(topology: Topology): void {
    this.publishing.start();
    this.context.topologies.add(topology).ensure().catch(ignore);
  }

  publish(messages: readonly Outgoing[]): Promise<void> {
    return this.context.store.publish(messages);
  }

  consume(
    queue: string,
    window: number,
    handler: Handler,
    onRefused?: RefusalHandler,
  ): Subscription {
    for (const { topology, delays } of this.context.topologies.owners({ queue })) {
      const relay = relayQueue(topology);
      if (!delays || this.relays.has(relay)) continue;
      this.relays.set(relay, new RabbitMqSubscription(this.context, relay, RELAY_WINDOW, sendOn));
    }
    return new RabbitMqSubscription(this.context, queue, window, handler, onRefused);
  }

  listen(
    onMessage: (message: Message) => void,
    source?: { exchange: string; routingKey: string },
  ): Promise<Listener> {
    return new RabbitMqListener(this.context, this.spare, onMessage, source).start();
  }

  scan(queue: string, visit: (message: Message) => ScanStep): Promise<void> {
    return this.scans.scan(queue, visit);
  }

  async stats(queue: string): Promise<QueueStats> {
    const { messageCount, consumerCount } = await this.inspect(queue, () =>
      this.spare.run((channel) => channel.checkQueue(queue)),
    );
    return { ready: messageCount, consumers: consumerCount };
  }

  async waiting(topologyName: string): Promise<number | undefined> {
    const { topology, delays } =
      this.context.topologies.all.findLast((each) => each.topology.name === topologyName) ?? {};
    return topology && delays ? this.inspect(relayQueue(topology), () => delays.count()) : 0;
  }

  async close(): Promise<void> {
    this.closed.abort();
    clearInterval(this.repairTimer);
    // An ack takes a turn to be gathered and another to be written. The goodbye must not overtake it.
    for (let turn = 0; turn < 3; turn++) await nextTurn();
    await Promise.all([this.publishing.close(), this.consuming.close()]);
  }

  /** Asks about a queue, declaring it again if it has gone. */
  private inspect<T>(queue: string, ask: () => Promise<T>): Promise<T> {
    const { topologies } = this.context;
    const attempt = (): Promise<T> => topologies.ensure({ queue }).then(ask);
    this.consuming.start();
    return this.consuming.answer(
      attempt().catch((error: unknown) => {
        if (replyCode(error) !== NOT_FOUND) throw error;
        topologies.doubt({ queue });
        return attempt();
      }),
    );
  }

  /** Each problem is logged once per outage, however often the URLs are tried in turn. */
  private logProblem(): void {
    if (this.closed.signal.aborted) return;
    const { problem, loggedProblems, description } = this;
    if (problem === undefined) {
      if (loggedProblems.size > 0)
        this.context.log.info({ broker: description }, 'RabbitMQ is back');
      loggedProblems.clear();
    } else if (!loggedProblems.has(problem) && !this.publishing.untried) {
      loggedProblems.add(problem);
      this.context.log.warn({ broker: description }, problem);
    }
  }
}

/** Moves a message from the relay queue to its next hop, or to its own queue once it is due. */
function sendOn(delivery: RabbitMqDelivery): Promise<Settlement> {
  const { body, headers, properties } = delivery;
  const rest = readTransit(delivery.storedHeaders);
  return Promise.resolve({ successors: [{ body, headers, properties, ...rest }] });
}
