import type { MessageHeaders, Outgoing, Topology } from '../broker.js';
import { HEADER, TRANSIT_VERSION } from './headers.js';

/** Where one publish goes, and with which headers. */
export interface Route {
  exchange: string;
  routingKey: string;
  headers: MessageHeaders;
  mandatory: boolean;
  expiration?: number;
}

export interface Binding {
  queue: string;
  exchange: string;
  routingKey: string;
}

/** The part of a topology in which its messages wait. */
export interface DelayLine {
  /** Creates its exchanges, given the types of the topology's own, and says what to bind. */
  declare(exchangeTypes: Map<string, string>): Promise<Binding[]>;
  /** A promise only if something has to be created first. */
  route(message: Outgoing, queue: string, delayMs: number): Route | Promise<Route>;
  /** The messages in it, or undefined if the broker hides them. */
  count(): Promise<number | undefined>;
}

/** Where a message goes between two hops, or when its own queue has gone. */
export function relayQueue({ name }: Topology): string {
  return `${name}.relay`;
}

export function delayedQueues({ queues }: Topology): string[] {
  return queues.filter((queue) => queue.delayed).map((queue) => queue.name);
}

/** The message's headers, and all that the relay needs to send it on. */
export function transitHeaders(message: Outgoing, queue: string, delayMs: number): MessageHeaders {
  return {
    ...message.headers,
    [HEADER.version]: TRANSIT_VERSION,
    [HEADER.dueAt]: Date.now() + delayMs,
    [HEADER.queue]: queue,
    [HEADER.expiresMs]: message.expiresMs,
  };
}

/** What is left of the journey of a message in the relay queue. */
export function readTransit(
  headers: MessageHeaders = {},
): Pick<Outgoing, 'to' | 'delayMs' | 'expiresMs'> {
  const { [HEADER.queue]: queue, [HEADER.dueAt]: dueAt, [HEADER.expiresMs]: expiresMs } = headers;
  const known = headers[HEADER.version] === TRANSIT_VERSION;
  if (!known || typeof queue !== 'string' || typeof dueAt !== 'number') {
    throw new Error(`Expected a waiting message of format ${TRANSIT_VERSION}, got another`);
  }
  return {
    to: { queue },
    delayMs: dueAt - Date.now(),
    expiresMs: typeof expiresMs === 'number' ? expiresMs : undefined,
  };
}
