import type { MessageHeaders } from '../broker/broker.js';

/** The version of the headers below and of the bodies that they describe. */
export const FORMAT_VERSION = 1;

/** How a job's progress is stored: on its message, whose body never changes. */
export const HEADER = {
  version: 'x-queuepro-v',
  id: 'x-queuepro-id',
  stage: 'x-queuepro-stage',
  /** Names the hook that a callback-stage message runs instead of a call. */
  hook: 'x-queuepro-hook',
  /** Failed tries so far. */
  retries: 'x-retries',
  delay: 'x-delay',
  /** JSON: the latest `TryRecord`s, oldest first. */
  history: 'x-queuepro-history',
  /** Epoch milliseconds. */
  asideSince: 'x-queuepro-aside-since',
  crashes: 'x-queuepro-crashes',
  // The rest are on dead letters alone.
  reason: 'x-queuepro-reason',
  tries: 'x-queuepro-tries',
  host: 'x-queuepro-host',
  /** ISO 8601. */
  deadAt: 'x-queuepro-dead-at',
} as const;

export type Stage = 'call' | 'callback' | 'failure_callback';

export interface TryRecord {
  try: number;
  /** ISO 8601. */
  at: string;
  duration_ms: number;
  status?: number;
  reason: string;
  /** The start of the response's body, without secrets. */
  response?: string;
}

const HISTORY_BYTES = 8192;

/** A dead letter of stage `invalid` that is sent back starts again as a call. */
export function stageOf(headers: MessageHeaders): Stage {
  const stage = headers[HEADER.stage];
  return stage === 'callback' || stage === 'failure_callback' ? stage : 'call';
}

/** Producers send numbers as strings or bytes too. Anything but a positive number counts as 0. */
export function countOf(headers: MessageHeaders, name: string): number {
  const value = headers[name];
  if (value === undefined) return 0;
  const count = Number(typeof value === 'number' ? value : textOf(headers, name));
  return count > 0 ? Math.min(Math.ceil(count), Number.MAX_SAFE_INTEGER) : 0;
}

export function textOf(headers: MessageHeaders, name: string): string | undefined {
  const value = headers[name];
  if (typeof value === 'string') return value;
  return Buffer.isBuffer(value) ? value.toString() : undefined;
}

export function historyOf(headers: MessageHeaders): TryRecord[] {
  try {
    const history: unknown = JSON.parse(textOf(headers, HEADER.history) ?? '[]');
    return Array.isArray(history) ? (history as TryRecord[]) : [];
  } catch {
    return [];
  }
}

/** The history header with one more try, and without the oldest if it would grow too large. */
export function historyWith(headers: MessageHeaders, record: TryRecord): string {
  const history = [...historyOf(headers), record];
  for (;;) {
    const json = JSON.stringify(history);
    if (history.length === 1 || Buffer.byteLength(json) <= HISTORY_BYTES) return json;
    history.shift();
  }
}

export function without(headers: MessageHeaders, names: readonly string[]): MessageHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !names.includes(name)));
}

/** What a try leaves behind it, whatever comes next. */
export const WAIT_HEADERS = [HEADER.delay, HEADER.asideSince, HEADER.crashes];

/** A dead letter's headers for its replay: the same id and stage, with fresh tries. */
export function replayHeaders(headers: MessageHeaders): MessageHeaders {
  const { history, reason, tries, host, deadAt } = HEADER;
  return {
    ...without(headers, [history, reason, tries, host, deadAt]),
    [HEADER.stage]: stageOf(headers),
  };
}
