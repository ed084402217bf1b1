import { parseDuration } from '../job/duration.js';
import type { Duration } from '../job/job.js';
import { MAX_DELAY_MS } from '../job/parse-timing.js';

/** What to do about a failed try. Make one with `retry()` or `giveUp()`. */
export type Verdict =
  | { readonly action: 'retry'; readonly afterMs?: number }
  | { readonly action: 'give up'; readonly reason: string };

/** Try again if tries are left: on the usual schedule, or `after` a duration or milliseconds. */
export function retry({ after }: { after?: Duration | number } = {}): Verdict {
  if (after === undefined) return { action: 'retry' };
  const afterMs = typeof after === 'number' ? after : parseDuration(after);
  if (!isDelay(afterMs)) {
    throw new RangeError(`retry({ after }) expects a duration such as "30s", got ${after}`);
  }
  return { action: 'retry', afterMs };
}

/** Make the job a dead letter now. */
export function giveUp(reason: string): Verdict {
  return { action: 'give up', reason };
}

export function isVerdict(value: unknown): value is Verdict {
  const { action, afterMs, reason } = Object(value) as Record<string, unknown>;
  if (action === 'retry') return afterMs === undefined || isDelay(afterMs);
  return action === 'give up' && typeof reason === 'string';
}

function isDelay(ms: unknown): ms is number {
  return typeof ms === 'number' && ms >= 0 && ms <= MAX_DELAY_MS;
}
