import type { Message as AmqpMessage } from 'amqplib';
import type { Message, MessageHeaders, MessageProperties } from '../broker.js';

/** The driver's own headers. They are stored with a message, and never handed up. */
export const HEADER = {
  version: 'x-queuepro-transit-v',
  dueAt: 'x-queuepro-transit-due-at',
  queue: 'x-queuepro-transit-queue',
  expiresMs: 'x-queuepro-transit-expires-ms',
  /** The sender's `x-delay`, kept where the plugin does not act on it. */
  delay: 'x-queuepro-transit-delay',
  /** The message, or one that it succeeds, came back after being rejected. */
  bounced: 'x-queuepro-transit-bounced',
  /** Picks the wait queue. A headers exchange passes over names that start with `x-`. */
  waitMs: 'queuepro-wait-ms',
} as const;

export const TRANSIT_VERSION = 1;
/** The plugin routes a message with a longer delay at once. */
export const MAX_PLUGIN_DELAY_MS = 2 ** 32 - 1;

const BOOKKEEPING =
  /^(x-death|x-(first|last)-death-.*|x-(delivery|acquired)-count|B?CC|x-queuepro-transit-.*|queuepro-wait-ms)$/;
const PROPERTIES = ['contentType', 'correlationId', 'messageId', 'replyTo'] as const;
const MAX_NAME_BYTES = 255;
// amqplib encodes at most 64 KiB of headers. The last KiB is for the driver's own.
const FOREIGN_BUDGET_BYTES = 39 * 1024;
const OWN_BUDGET_BYTES = 24 * 1024;

/** The message as the port describes it: safe to publish again. */
export function readMessage(raw: AmqpMessage, viaPlugin: boolean): Message {
  const properties: MessageProperties = {};
  for (const name of PROPERTIES) {
    const value: unknown = raw.properties[name];
    // Bytes that are not UTF-8 grow when decoded, and may no longer fit.
    if (typeof value === 'string' && Buffer.byteLength(value) <= MAX_NAME_BYTES) {
      properties[name] = value;
    }
  }
  return { body: raw.content, headers: readHeaders(raw.properties.headers, viaPlugin), properties };
}

function readHeaders(raw: MessageHeaders | undefined, viaPlugin: boolean): MessageHeaders {
  const headers: MessageHeaders = {};
  if (!raw) return headers;
  let bytes = 0;
  for (const name in raw) {
    if (BOOKKEEPING.test(name) || name === '__proto__') continue;
    headers[name] = raw[name];
    bytes += encodedBytes(name, raw[name]);
  }
  if (HEADER.delay in raw) {
    if (raw[HEADER.delay] === null) delete headers['x-delay'];
    else headers['x-delay'] = raw[HEADER.delay];
  } else if (viaPlugin) {
    // Later versions of the plugin negate a delay that they have served. Do so for the earlier ones.
    const delayMs = Number(raw['x-delay']);
    if (delayMs > 0 && delayMs <= MAX_PLUGIN_DELAY_MS) headers['x-delay'] = -delayMs;
  }
  if (bytes > OWN_BUDGET_BYTES) {
    const names = Object.keys(headers);
    const isOwn = (name: string): boolean => name.startsWith('x-queuepro-');
    const foreign = names.filter((name) => !isOwn(name));
    dropLargest(headers, foreign, FOREIGN_BUDGET_BYTES);
    dropLargest(headers, names.filter(isOwn), OWN_BUDGET_BYTES);
  }
  return headers;
}

function dropLargest(headers: MessageHeaders, names: string[], budgetBytes: number): void {
  const sized = names.map((name) => ({ name, bytes: encodedBytes(name, headers[name]) }));
  let total = 0;
  for (const { name, bytes } of sized.sort((a, b) => a.bytes - b.bytes)) {
    total += bytes;
    if (total > budgetBytes) delete headers[name];
  }
}

/** An upper bound, or infinity if it cannot be encoded. Not recursive: tables nest without limit. */
function encodedBytes(name: string, value: unknown): number {
  const unseen: [string, unknown][] = [[name, value]];
  let bytes = 0;
  for (let entry = unseen.pop(); entry; entry = unseen.pop()) {
    const [key, item] = entry;
    const keyBytes = Buffer.byteLength(key);
    if (keyBytes > MAX_NAME_BYTES) return Infinity;
    bytes += keyBytes + 10;
    if (typeof item === 'string' || Buffer.isBuffer(item)) bytes += Buffer.byteLength(item);
    else if (typeof item === 'object' && item) {
      for (const inner of Object.entries(item)) unseen.push(inner);
    }
  }
  return bytes;
}

/** Headers for the plugin's exchange, which must serve `delayMs` and not the sender's `x-delay`. */
export function withPluginDelay(headers: MessageHeaders, delayMs?: number): MessageHeaders {
  return {
    ...headers,
    [HEADER.version]: TRANSIT_VERSION,
    [HEADER.delay]: headers['x-delay'] ?? null,
    // The plugin may ignore a small delay that is encoded as one byte.
    'x-delay': delayMs === undefined ? undefined : { '!': 'long', value: delayMs },
  };
}
