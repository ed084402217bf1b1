import { errorMessage } from '../../error-message.js';
import { BrokerUnavailableError, type ExchangeSpec, type Topology } from '../broker.js';
import type { RabbitMqOptions } from '../options.js';
import { adoptExchange, adoptPluginExchange, adoptQueue, QUORUM_ARGUMENTS } from './adopt.js';
import { delayedQueues, relayQueue, type Binding, type DelayLine } from './delay-line.js';
import type { Link } from './link.js';
import { PluginDelays } from './plugin-delays.js';
import { SpareChannel } from './spare-channel.js';
import { ignore, RETRY_PAUSE_MS } from './timing.js';
import { WaitQueues } from './wait-queues.js';

/** Keeps one topology in existence on the broker. */
export class Declaration {
  /** As far as this process knows, all of it exists. */
  ready = false;
  /** Why the broker, though it is up, would not have it. */
  problem: string | undefined;
  readonly delays: DelayLine | undefined;
  readonly exchangeTypes = new Map<string, string>();

  private readonly spare: SpareChannel;
  private bindings: Binding[] = [];
  private running: Promise<void> | undefined;
  private failure: { error: Error; untilMs: number } | undefined;
  private rebinding = false;

  constructor(
    readonly topology: Topology,
    private readonly options: RabbitMqOptions,
    private readonly link: () => Link,
    private readonly onOutcome: () => void,
    private readonly closed: AbortSignal,
  ) {
    this.spare = new SpareChannel(link);
    if (delayedQueues(topology).length === 0) return;
    this.delays =
      options.delayMode === 'plugin'
        ? new PluginDelays(topology, options, closed)
        : new WaitQueues(topology, this.spare);
  }

  async ensure(): Promise<void> {
    if (this.ready) return;
    if (this.failure && Date.now() < this.failure.untilMs) throw this.failure.error;
    await (this.running ??= this.attempt().finally(() => (this.running = undefined)));
  }

  /** Part of it may have gone: declare it again before the next use. */
  doubt(): void {
    this.ready = false;
  }

  /** A missing binding causes no return while another binding matches, so it must be looked for. */
  async repair(): Promise<void> {
    if (this.rebinding) return;
    this.rebinding = true;
    if (this.ready) await this.bind().catch(() => this.doubt());
    await this.ensure().catch(ignore);
    this.rebinding = false;
  }

  private async attempt(): Promise<void> {
    try {
      await this.declare();
      this.ready = true;
      this.problem = undefined;
    } catch (cause) {
      if (cause instanceof BrokerUnavailableError) throw cause;
      if (this.link().problem) throw this.link().unavailable();
      this.problem = `Cannot set up "${this.topology.name}" on RabbitMQ: ${errorMessage(cause)}`;
      const error = new BrokerUnavailableError(this.problem, { cause });
      this.failure = { error, untilMs: Date.now() + RETRY_PAUSE_MS };
      throw error;
    } finally {
      this.onOutcome();
    }
  }

  private async declare(): Promise<void> {
    const { topology, delays, spare } = this;
    const isQuorum = this.options.queueType === 'quorum';
    for (const exchange of topology.exchanges) {
      this.exchangeTypes.set(exchange.name, await this.declareExchange(exchange));
    }
    // Where the default type is quorum, a queue that names no type drops a message at its 20th return.
    const ownArguments = isQuorum ? QUORUM_ARGUMENTS : { 'x-queue-type': 'classic' };
    for (const { name, own, messageTtlMs } of topology.queues) {
      const typeArguments = own || isQuorum ? ownArguments : {};
      // The system that asks for a TTL declares the queue too, with that argument alone.
      const args = messageTtlMs === undefined ? typeArguments : { 'x-message-ttl': messageTtlMs };
      await adoptQueue(spare, name, args);
    }
    if (delays) await adoptQueue(spare, relayQueue(topology), ownArguments);
    this.bindings = [
      ...topology.exchanges.flatMap(({ name, bindings }) =>
        bindings.map((binding) => ({ ...binding, exchange: name })),
      ),
      ...((await delays?.declare(this.exchangeTypes)) ?? []),
    ];
    await this.bind();
  }

  private async declareExchange({ name, type, bindings }: ExchangeSpec): Promise<string> {
    if (type === 'fanout') return adoptExchange(this.spare, name, type);
    const found =
      this.options.delayMode === 'plugin'
        ? await adoptPluginExchange(this.options, name, this.closed)
        : await adoptExchange(this.spare, name, 'topic');
    const keys = new Set(bindings.map((binding) => binding.routingKey));
    if (keys.size > 1 && (found === 'fanout' || found === 'headers')) {
      throw new Error(
        `"${name}" is a ${found} exchange, which ignores routing keys and would run results as ` +
          `jobs. Name a topic or direct exchange instead, and bind "${name}" to the api queue`,
      );
    }
    return found;
  }

  private async bind(): Promise<void> {
    for (const { queue, exchange, routingKey } of this.bindings) {
      await this.spare.run((channel) => channel.bindQueue(queue, exchange, routingKey));
    }
  }
}
