import { parseDuration } from '../job/duration.js';
import { isObject } from '../job/json-document.js';
import { type Catalogue, quote, TopicError } from './catalogue.js';
import { MAX_SUBSCRIPTIONS } from './limits.js';
import type { Claims } from './tickets.js';

const MIN_TTL_MS = 1000;
const MAX_TTL_MS = 3_600_000;

/** Unknown fields are refused: a misspelt `read_only` would grant more than was meant. */
export function parseTicketRequest(body: unknown, catalogue: Catalogue, nowMs: number): Claims {
  if (!isObject(body)) throw wrong('body', 'an object such as {"topics":["chat"]}', body);
  const { topics, ttl = '1m', read_only: readOnly = false, ...others } = body;
  const [other] = Object.keys(others);
  if (other !== undefined) throw wrong('body', 'only topics, ttl and read_only', other);
  if (!Array.isArray(topics) || topics.length === 0 || topics.length > MAX_SUBSCRIPTIONS) {
    throw wrong('topics', `a list of 1 to ${MAX_SUBSCRIPTIONS} topics`, topics);
  }
  const ttlMs = parseDuration(ttl) ?? 0;
  if (ttlMs < MIN_TTL_MS || ttlMs > MAX_TTL_MS) throw wrong('ttl', 'a duration from 1s to 1h', ttl);
  if (typeof readOnly !== 'boolean') throw wrong('read_only', 'true or false', readOnly);
  const names = topics.map((name) => catalogue.find(name).name);
  return { topics: names, readOnly, expiresAtMs: nowMs + ttlMs };
}

function wrong(field: string, expected: string, got: unknown): TopicError {
  return new TopicError(`${field}: expected ${expected}, got ${quote(got)}`);
}
