export type MessageHeaders = Record<string, unknown>;

/** The AMQP properties that follow a message through its retries. */
export interface MessageProperties {
  contentType?: string;
  correlationId?: string;
  messageId?: string;
  replyTo?: string;
}

export interface Message {
  readonly body: Buffer;
  /** Never holds the broker's own bookkeeping, such as `x-death`, so it is safe to publish again. */
  readonly headers: MessageHeaders;
  readonly properties: MessageProperties;
}

export interface Delivery extends Message {
  /** It may have been handed out before, to a worker that did not settle it. */
  readonly redelivered: boolean;
  readonly persistent: boolean;
  /** The broker has taken it back (the link was lost) and will deliver it again. */
  readonly revoked: boolean;
}

export type Address = { queue: string } | { exchange: string; routingKey: string };

export interface Outgoing extends Message {
  readonly to: Address;
  /** Time in the broker before it reaches its queue, which a topology must list as `delayed`. */
  readonly delayMs?: number;
  /** Dropped when it has been unread this long. */
  readonly expiresMs?: number;
  /** For a receiver that may be gone, as with replies and topics: sent once, and dropped if unroutable. */
  readonly bestEffort?: boolean;
}

/** What replaces a delivery. The driver stores the successors first, and only then settles it. */
export interface Settlement {
  readonly successors: readonly Outgoing[];
  /** Nack without requeue instead of ack. */
  readonly reject?: boolean;
  /** More work, started once the successors are stored. The delivery is settled by its outcome. */
  readonly next?: () => Promise<Settlement>;
}

/** If it rejects, the delivery goes back to its queue after a pause. */
export type Handler = (delivery: Delivery) => Promise<Settlement>;

/** Replaces a delivery whose successors the broker will never store, as when one is too large. */
export type RefusalHandler = (delivery: Delivery, cause: string) => Promise<Settlement>;

/** A subscription hands out no more while the bodies of its unsettled deliveries add up to this. */
export const WINDOW_BYTES = 64 * 1024 * 1024;

export interface Subscription {
  /** False while the broker is not delivering to it. It resumes unaided. */
  readonly active: boolean;
  /** Takes no more deliveries, and resolves when those being handled are settled. */
  stop(): Promise<void>;
}

export interface QueueSpec {
  name: string;
  /** Messages may be sent to it with `delayMs`. */
  delayed?: boolean;
  /** No other program declares it, so it may be created with whatever arguments keep it safe. */
  own?: boolean;
  /** Created with this message TTL, for a system that declares the queue so. */
  messageTtlMs?: number;
}

export interface ExchangeSpec {
  name: string;
  /** `jobs` is a topic exchange or, in plugin mode, the plugin's delayed one. */
  type: 'jobs' | 'fanout';
  bindings: { queue: string; routingKey: string }[];
}

/** Durable queues and exchanges. Whatever exists already is adopted as it is. */
export interface Topology {
  /** Prefix for what the driver needs beside them, such as wait queues. */
  name: string;
  queues: QueueSpec[];
  exchanges: ExchangeSpec[];
  /** Delays that most waiting messages will have, which a driver may serve more cheaply. */
  usualDelaysMs?: number[];
}

export interface QueueStats {
  /** Messages that no consumer holds. */
  ready: number;
  consumers: number;
}

/** A private, transient queue. It keeps its name across reconnects and leaves nothing behind. */
export interface Listener {
  readonly queue: string;
  close(): Promise<void>;
}

/** `keep` leaves the message in its place, `stop` does so and ends the scan. */
export type ScanStep = 'keep' | 'stop' | { readonly successors: readonly Outgoing[] };

/** The broker cannot be reached, or did not confirm in time. The message says why. */
export class BrokerUnavailableError extends Error {
  override readonly name = 'BrokerUnavailableError';
}

/**
 * What QueuePro needs from a message broker. A driver connects in the background and reconnects
 * for ever. While it is down, the methods that return a promise wait a few seconds for it, then
 * reject with `BrokerUnavailableError`.
 */
export interface Broker {
  /** Where it is, without credentials. */
  readonly description: string;
  /** Why messages cannot be stored right now, or undefined when they can. */
  readonly problem: string | undefined;

  /** Created before the next operation, and again whenever part of it goes missing. */
  declare(topology: Topology): void;
  /** Resolves once all are stored durably. After a rejection, some of them may be. */
  publish(messages: readonly Outgoing[]): Promise<void>;
  /** Hands out at most `window` unsettled deliveries at a time, and fewer if they are large. */
  consume(
    queue: string,
    window: number,
    handler: Handler,
    onRefused?: RefusalHandler,
  ): Subscription;
  /** Hears what is sent to the listener's queue and, if given, copies of what goes to `source`. */
  listen(
    onMessage: (message: Message) => void,
    source?: { exchange: string; routingKey: string },
  ): Promise<Listener>;
  /** Visits, oldest first, the messages that are in the queue when the scan starts. */
  scan(queue: string, visit: (message: Message) => ScanStep): Promise<void>;
  stats(queue: string): Promise<QueueStats>;
  /** How many messages of a topology are serving a delay, or undefined if the broker hides it. */
  waiting(topologyName: string): Promise<number | undefined>;
  /** Returns promptly even if the broker is silent. Unsettled deliveries go back to their queues. */
  close(): Promise<void>;
}
