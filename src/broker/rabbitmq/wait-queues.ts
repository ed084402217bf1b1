import type { Outgoing, Topology } from '../broker.js';
import { adoptExchange, adoptQueue, QUORUM_ARGUMENTS } from './adopt.js';
import {
  delayedQueues,
  relayQueue,
  transitHeaders,
  type Binding,
  type DelayLine,
  type Route,
} from './delay-line.js';
import { NOT_FOUND, replyCode } from './failures.js';
import { HEADER } from './headers.js';
import { LADDER_MS, nextHop, ownWaitsMs } from './ladder.js';
import type { SpareChannel } from './spare-channel.js';
import { ignore } from './timing.js';

const MAX_PROBE_PAUSE_MS = 60_000;

/**
 * Delays from stock parts. A header picks the wait queue, whose TTL dead-letters the message to
 * the queue that its routing key names, or else to the relay.
 */
export class WaitQueues implements DelayLine {
  private readonly entrance: string;
  private readonly exit: string;
  private readonly relay: string;
  private readonly usualMs: number[];
  private readonly created = new Set<number>();
  private readonly creating = new Map<number, Promise<void>>();
  private readonly seen = new Set<number>();
  private probePauseMs = 500;
  private nextProbeAt = 0;

  constructor(
    private readonly topology: Topology,
    private readonly spare: SpareChannel,
  ) {
    this.entrance = `${topology.name}.delay`;
    this.exit = `${topology.name}.due`;
    this.relay = relayQueue(topology);
    this.usualMs = ownWaitsMs(topology.usualDelaysMs);
  }

  async declare(): Promise<Binding[]> {
    const { spare, entrance, exit, relay } = this;
    this.created.clear();
    await adoptExchange(spare, entrance, 'headers');
    // Without a catch-all, 32 unroutable messages would stall a wait queue.
    await adoptExchange(spare, relay, 'fanout');
    await adoptExchange(spare, exit, 'direct', { 'alternate-exchange': relay });
    return [
      { queue: relay, exchange: relay, routingKey: '' },
      ...delayedQueues(this.topology).map((queue) => ({
        queue,
        exchange: exit,
        routingKey: queue,
      })),
    ];
  }

  route(message: Outgoing, queue: string, delayMs: number): Route | Promise<Route> {
    const { waitMs, last } = nextHop(delayMs, this.usualMs);
    const headers = transitHeaders(message, queue, delayMs);
    headers[HEADER.waitMs] = String(waitMs);
    // An expiry would cut the wait short, so the relay sets it afterwards.
    const routingKey = last && message.expiresMs === undefined ? queue : this.relay;
    const route = { exchange: this.entrance, routingKey, headers, mandatory: true };
    if (this.created.has(waitMs)) return route;
    const created = this.create(waitMs);
    if (!this.usualMs.includes(waitMs)) {
      // Later hops will need the lower rungs, and `count` relies on a ladder without gaps.
      for (const ms of LADDER_MS) if (ms < waitMs) this.create(ms).catch(ignore);
    }
    return created.then(() => route);
  }

  /** RabbitMQ logs an error for each missing queue that is asked about, so ask about few. */
  async count(): Promise<number> {
    for (const ms of this.usualMs) await this.create(ms);
    if (Date.now() >= this.nextProbeAt) await this.findRungs();
    const depths = [...this.seen].map((ms) => this.depth(ms));
    const relayed = this.spare.run((channel) => channel.checkQueue(this.relay));
    const counts = await Promise.all([...depths, relayed.then((queue) => queue.messageCount)]);
    return counts.reduce((sum, count) => sum + count);
  }

  /** Looks for the rungs that other processes have made. */
  private async findRungs(): Promise<void> {
    for (const ms of LADDER_MS) {
      if (!this.seen.has(ms)) await this.depth(ms);
      if (!this.seen.has(ms)) break;
    }
    this.nextProbeAt = Date.now() + this.probePauseMs;
    this.probePauseMs = Math.min(this.probePauseMs * 2, MAX_PROBE_PAUSE_MS);
  }

  private async depth(waitMs: number): Promise<number> {
    try {
      const queue = await this.spare.run((channel) => channel.checkQueue(this.name(waitMs)));
      this.seen.add(waitMs);
      return queue.messageCount;
    } catch (error) {
      if (replyCode(error) !== NOT_FOUND) throw error;
      this.seen.delete(waitMs);
      this.created.delete(waitMs);
      return 0;
    }
  }

  private async create(waitMs: number): Promise<void> {
    if (this.created.has(waitMs)) return;
    if (!this.creating.has(waitMs)) {
      const done = this.declareQueue(waitMs).finally(() => this.creating.delete(waitMs));
      this.creating.set(waitMs, done);
    }
    await this.creating.get(waitMs);
  }

  private async declareQueue(waitMs: number): Promise<void> {
    const name = this.name(waitMs);
    // Dead-lettering is confirmed only on a quorum queue with this strategy and this overflow.
    await adoptQueue(this.spare, name, {
      ...QUORUM_ARGUMENTS,
      'x-message-ttl': waitMs,
      'x-dead-letter-exchange': this.exit,
      'x-dead-letter-strategy': 'at-least-once',
      'x-overflow': 'reject-publish',
    });
    const match = { 'x-match': 'all', [HEADER.waitMs]: String(waitMs) };
    await this.spare.run((channel) => channel.bindQueue(name, this.entrance, '', match));
    this.created.add(waitMs);
    this.seen.add(waitMs);
  }

  private name(waitMs: number): string {
    return `${this.topology.name}.wait.${waitMs}ms`;
  }
}
