import type { Outgoing, Topology } from '../broker.js';
import type { RabbitMqOptions } from '../options.js';
import { adoptPluginExchange, PLUGIN_EXCHANGE } from './adopt.js';
import {
  delayedQueues,
  relayQueue,
  transitHeaders,
  type Binding,
  type DelayLine,
  type Route,
} from './delay-line.js';
import { MAX_PLUGIN_DELAY_MS, withPluginDelay } from './headers.js';

const dueKey = (queue: string): string => `queuepro.due.${queue}`;

/** Delays inside an `x-delayed-message` exchange: the topology's own, or else one beside it. */
export class PluginDelays implements DelayLine {
  private exchange = '';

  constructor(
    private readonly topology: Topology,
    private readonly options: RabbitMqOptions,
    private readonly closed: AbortSignal,
  ) {}

  async declare(exchangeTypes: Map<string, string>): Promise<Binding[]> {
    const { topology } = this;
    const own = topology.exchanges.find(({ name }) => exchangeTypes.get(name) === PLUGIN_EXCHANGE);
    const exchange = (this.exchange = own?.name ?? `${topology.name}.delayed`);
    if (!own) await adoptPluginExchange(this.options, exchange, this.closed);
    const queues = [...delayedQueues(topology), relayQueue(topology)];
    return queues.map((queue) => ({ queue, exchange, routingKey: dueKey(queue) }));
  }

  route(message: Outgoing, queue: string, delayMs: number): Route {
    const waitMs = Math.min(delayMs, MAX_PLUGIN_DELAY_MS);
    const last = waitMs === delayMs && message.expiresMs === undefined;
    return {
      exchange: this.exchange,
      routingKey: dueKey(last ? queue : relayQueue(this.topology)),
      headers: withPluginDelay(transitHeaders(message, queue, delayMs), waitMs),
      // The plugin routes later, so it would return every mandatory message.
      mandatory: false,
    };
  }

  count(): Promise<undefined> {
    return Promise.resolve(undefined);
  }
}
