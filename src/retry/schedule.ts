import { formatDuration } from '../job/duration.js';
import type { Overrides } from '../job/job.js';
import type { CallResponse } from '../job/response.js';
import type { RetryOptions } from './options.js';

/** A consumer's rules with a job's own laid over them. */
export function rulesFor(options: RetryOptions, overrides: Overrides): RetryOptions {
  const { maxTries = options.maxTries, retryDelayMs } = overrides;
  if (retryDelayMs === undefined) return { ...options, maxTries };
  return {
    ...options,
    maxTries,
    delayMs: retryDelayMs,
    maxDelayMs: Math.max(options.maxDelayMs, retryDelayMs),
    backoff: options.backoff.kind === 'list' ? { kind: 'fixed' } : options.backoff,
  };
}

/** The wait after `failures` failed tries. `random` is in [0, 1). */
export function backoffMs(rules: RetryOptions, failures: number, random: number): number {
  const { backoff, delayMs, maxDelayMs } = rules;
  switch (backoff.kind) {
    case 'fixed':
      return delayMs;
    case 'list':
      return backoff.delaysMs[failures - 1] ?? backoff.delaysMs.at(-1) ?? delayMs;
    case 'exponential': {
      // Jitter adds up to a quarter. At the cap it takes away instead, so that it still spreads.
      const longestMs = Math.min(maxDelayMs, 1.25 * delayMs * 2 ** Math.min(failures - 1, 64));
      return Math.round(Math.max(delayMs, longestMs * (0.8 + 0.2 * random)));
    }
  }
}

/** The wait that a 429 or 503 asks for, within the cap; 0 if it asks for none that makes sense. */
export function retryAfterMs(rules: RetryOptions, response: CallResponse, nowMs: number): number {
  const asked = response.headers['retry-after']?.trim();
  if (!asked || (response.status !== 429 && response.status !== 503)) return 0;
  // HTTP dates are in GMT, even in the old form that names no zone.
  const date = /:\d\d \d{4}$/.test(asked) ? `${asked} GMT` : asked;
  const askedMs = /^\d+(\.\d+)?$/.test(asked) ? Number(asked) * 1000 : Date.parse(date) - nowMs;
  return askedMs > 0 ? Math.min(Math.ceil(askedMs), rules.maxDelayMs) : 0;
}

/** The schedule in words: `5 tries, 2m apart`. */
export function describeSchedule({ maxTries, backoff, delayMs, maxDelayMs }: RetryOptions): string {
  if (maxTries === 1) return '1 try';
  const delay = formatDuration(delayMs);
  switch (backoff.kind) {
    case 'fixed':
      return `${maxTries} tries, ${delay} apart`;
    case 'list':
      return `${maxTries} tries, after waits of ${backoff.delaysMs
        .slice(0, maxTries - 1)
        .map(formatDuration)
        .join(', ')}`;
    case 'exponential':
      return `${maxTries} tries, with waits doubling from ${delay} up to ${formatDuration(maxDelayMs)}`;
  }
}
