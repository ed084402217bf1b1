import type { Message } from '../broker/broker.js';
import { parseDuration } from '../job/duration.js';
import { DEAD_STAGES, deadAtOf, deadStageOf, hostOf, idOf, reasonOf } from './dead-letter.js';

/** As a person typed it. A dead letter must match every part that is given. */
export interface DeadLetterFilter {
  ids?: readonly string[];
  /** `partner.example`, `partner.example:8443` or `https://partner.example`. */
  host?: string;
  stage?: string;
  /** Part of the reason, in any case. */
  reason?: string;
  /** A duration ago, such as `1h`, a UTC date, or an ISO 8601 time with a zone. */
  since?: string;
  until?: string;
}

/** The request makes no sense, and nothing was done. The message says how to mend it. */
export class InvalidSelectionError extends Error {
  override readonly name = 'InvalidSelectionError';
}

export type Condition = (message: Message) => boolean;

const ISO_TIME = /^\d{4}-\d\d-\d\d(?:T\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d))?$/i;

const CONDITIONS: Record<keyof DeadLetterFilter, (value: unknown, name: string) => Condition> = {
  ids(value) {
    const isId = (id: unknown): boolean => typeof id === 'string' || Number.isSafeInteger(id);
    if (!Array.isArray(value) || value.length === 0 || !value.every(isId)) {
      throw new InvalidSelectionError('ids must be a list of at least one job id');
    }
    const ids = new Set(value.map(String));
    return (message) => ids.has(idOf(message));
  },
  host(value, name) {
    const wanted = readText(value, name).toLowerCase().replace(/\/$/, '');
    const origin = URL.parse(wanted)?.origin;
    return (message) => {
      const url = URL.parse(hostOf(message) ?? '');
      if (!url) return false;
      const port = url.port || (url.protocol === 'https:' ? 443 : 80);
      return url.origin === origin || [url.hostname, `${url.hostname}:${port}`].includes(wanted);
    };
  },
  stage(value, name) {
    if (!DEAD_STAGES.some((stage) => stage === value)) {
      throw refusal(name, `one of ${DEAD_STAGES.join(', ')}`, value);
    }
    return (message) => deadStageOf(message) === value;
  },
  reason(value, name) {
    const part = readText(value, name).toLowerCase();
    return (message) => reasonOf(message).toLowerCase().includes(part);
  },
  since(value, name) {
    const sinceMs = readTimeMs(value, name);
    return (message) => Date.parse(deadAtOf(message) ?? '') >= sinceMs;
  },
  until(value, name) {
    const untilMs = readTimeMs(value, name);
    return (message) => Date.parse(deadAtOf(message) ?? '') <= untilMs;
  },
};

/**
 * Undefined for a filter with no parts. A part that is empty or misspelt is refused, since
 * passing over it would select more than was meant.
 */
export function conditionOf(filter: DeadLetterFilter): Condition | undefined {
  const conditions = Object.entries(filter)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => {
      if (Object.hasOwn(CONDITIONS, name)) {
        return CONDITIONS[name as keyof DeadLetterFilter](value, name);
      }
      throw refusal('a filter', `one of ${Object.keys(CONDITIONS).join(', ')}`, name);
    });
  if (conditions.length === 0) return undefined;
  return (message) => conditions.every((holdsFor) => holdsFor(message));
}

export function refusal(name: string, expected: string, got: unknown): InvalidSelectionError {
  const shown = typeof got === 'number' ? got : JSON.stringify(got).slice(0, 80);
  return new InvalidSelectionError(`${name} must be ${expected}, got ${shown}`);
}

function readText(value: unknown, name: string): string {
  if (typeof value === 'string' && value.trim() !== '') return value;
  throw refusal(name, 'text that is not empty', value);
}

function readTimeMs(value: unknown, name: string): number {
  const agoMs = parseDuration(value);
  if (agoMs !== undefined) return Date.now() - agoMs;
  const timeMs = typeof value === 'string' && isIsoTime(value) ? Date.parse(value) : NaN;
  if (!Number.isNaN(timeMs)) return timeMs;
  throw refusal(name, 'a duration ago, such as 1h, or a time such as 2030-01-31T09:00:00Z', value);
}

/** `Date.parse` alone would take 31 February for a day in March, and a purge would reach too far. */
function isIsoTime(text: string): boolean {
  return (
    ISO_TIME.test(text) && new Date(text.slice(0, 10)).getUTCDate() === Number(text.slice(8, 10))
  );
}
