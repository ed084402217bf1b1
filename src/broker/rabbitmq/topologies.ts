import { isDeepStrictEqual } from 'node:util';
import type { Message as AmqpMessage } from 'amqplib';
import type { Address, Message, Outgoing, Topology } from '../broker.js';
import type { RabbitMqOptions } from '../options.js';
import { PLUGIN_EXCHANGE } from './adopt.js';
import { Declaration } from './declaration.js';
import { delayedQueues, relayQueue, type DelayLine, type Route } from './delay-line.js';
import { UnstorableError } from './failures.js';
import { readMessage, withPluginDelay } from './headers.js';
import type { Link } from './link.js';

/** RabbitMQ closes the channel of a message that expires more than ten years on. */
const MAX_EXPIRY_MS = 315_360_000_000;
const NONE: readonly Declaration[] = [];

/** Every declared topology, and the routes that follow from them. */
export class Topologies {
  readonly all: Declaration[] = [];

  private readonly byQueue = new Map<string, Declaration[]>();
  private readonly byExchange = new Map<string, Declaration[]>();
  private readonly delayLines = new Map<string, DelayLine>();

  constructor(
    private readonly options: RabbitMqOptions,
    private readonly link: () => Link,
    private readonly onOutcome: () => void,
    private readonly closed: AbortSignal,
  ) {}

  add(topology: Topology): Declaration {
    const known = this.all.find((each) => isDeepStrictEqual(each.topology, topology));
    if (known) return known;
    const { options, link, onOutcome, closed } = this;
    const declaration = new Declaration(topology, options, link, onOutcome, closed);
    const index = (owners: Map<string, Declaration[]>, name: string): unknown =>
      owners.set(name, [...(owners.get(name) ?? []), declaration]);
    this.all.push(declaration);
    for (const { name } of topology.queues) index(this.byQueue, name);
    for (const { name } of topology.exchanges) index(this.byExchange, name);
    if (declaration.delays) {
      index(this.byQueue, relayQueue(topology));
      for (const queue of delayedQueues(topology)) this.delayLines.set(queue, declaration.delays);
    }
    return declaration;
  }

  owners(address: Address): readonly Declaration[] {
    const owners =
      'queue' in address ? this.byQueue.get(address.queue) : this.byExchange.get(address.exchange);
    return owners ?? NONE;
  }

  async ensure(address: Address): Promise<void> {
    await Promise.all(this.owners(address).map((owner) => owner.ensure()));
  }

  doubt(address: Address): void {
    for (const owner of this.owners(address)) owner.doubt();
  }

  read(raw: AmqpMessage): Message {
    return readMessage(raw, this.isPluginExchange(raw.fields.exchange));
  }

  /** A promise only if something has to be created first. */
  route(message: Outgoing): Route | Promise<Route> {
    const { to } = message;
    if (this.owners(to).every((owner) => owner.ready)) return this.routeDeclared(message);
    return this.ensure(to).then(() => this.routeDeclared(message));
  }

  private routeDeclared(message: Outgoing): Route | Promise<Route> {
    const { to, headers, delayMs = 0, expiresMs } = message;
    if (delayMs > 0) return this.routeDelayed(message, Math.ceil(delayMs));
    const exchange = 'queue' in to ? '' : to.exchange;
    const wouldWait = 'x-delay' in headers && this.isPluginExchange(exchange);
    return {
      exchange,
      routingKey: 'queue' in to ? to.queue : to.routingKey,
      headers: wouldWait ? withPluginDelay(headers) : headers,
      mandatory: !message.bestEffort,
      expiration: expiresMs && Math.min(Math.ceil(expiresMs), MAX_EXPIRY_MS),
    };
  }

  private routeDelayed(message: Outgoing, delayMs: number): Route | Promise<Route> {
    for (const queue of this.queuesAt(message.to)) {
      const line = this.delayLines.get(queue);
      if (line) return line.route(message, queue, delayMs);
    }
    const to = JSON.stringify(message.to);
    throw new UnstorableError(`Cannot delay a message to ${to}: no topology lists it as delayed`);
  }

  private queuesAt(to: Address): string[] {
    if ('queue' in to) return [to.queue];
    return this.owners(to)
      .flatMap(({ topology }) => topology.exchanges.filter(({ name }) => name === to.exchange))
      .flatMap(({ type, bindings }) =>
        bindings.filter(({ routingKey }) => type === 'fanout' || routingKey === to.routingKey),
      )
      .map(({ queue }) => queue);
  }

  private isPluginExchange(name: string): boolean {
    const owners = this.byExchange.get(name) ?? NONE;
    return owners.some((owner) => owner.exchangeTypes.get(name) === PLUGIN_EXCHANGE);
  }
}
