import { formatDuration, parseDuration } from './duration.js';
import { Check, passesChecks } from './field-check.js';
import type { Fields, Report } from './fields.js';
import type { Job, JobRules } from './job.js';

/** A year, leap day included. */
export const MAX_DELAY_MS = 366 * 86_400_000;

const TIMING_FIELDS = ['timeout', 'max_tries', 'retry_delay', 'delay', 'not_before'] as const;

const ISO_TIME =
  /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(?::(\d\d)([.,]\d{1,9})?)?(Z|[+-]\d\d(?::?\d\d)?)$/i;

type Timing = Pick<Job, 'overrides' | 'delayMs' | 'notBeforeMs'>;

const NO_TIMING: Timing = { overrides: {}, delayMs: undefined, notBeforeMs: undefined };

/** Each property is undefined if the field is absent, and NaN if it cannot be read. */
class TimingFields {
  @Check(({ timeout, rules }: TimingFields) => durationProblem(timeout, 1, rules.maxTimeoutMs))
  readonly timeout: number | undefined;

  @Check(({ max_tries: tries, rules }: TimingFields) =>
    tries === undefined || (tries >= 1 && tries <= rules.maxTries)
      ? undefined
      : `must be a whole number from 1 to ${rules.maxTries}`,
  )
  readonly max_tries: number | undefined;

  @Check(({ retry_delay: delayMs, rules }: TimingFields) =>
    durationProblem(delayMs, rules.minRetryDelayMs, rules.maxRetryDelayMs),
  )
  readonly retry_delay: number | undefined;

  @Check(({ delay }: TimingFields) => durationProblem(delay, 0, MAX_DELAY_MS))
  readonly delay: number | undefined;

  @Check(({ not_before: timeMs }: TimingFields) => timeProblem(timeMs))
  readonly not_before: number | undefined;

  constructor(
    fields: Fields,
    readonly rules: JobRules,
  ) {
    const read = (
      name: (typeof TIMING_FIELDS)[number],
      parse: (value: unknown) => number | undefined,
    ): number | undefined => {
      const field = fields.get(name);
      return field && (parse(field.value) ?? NaN);
    };
    this.timeout = read('timeout', parseDuration);
    this.max_tries = read('max_tries', parseCount);
    this.retry_delay = read('retry_delay', parseDuration);
    this.delay = read('delay', parseDuration);
    this.not_before = read('not_before', parseTime);
  }
}

export function parseTiming(fields: Fields, rules: JobRules, report: Report): Timing {
  if (!TIMING_FIELDS.some((name) => fields.get(name))) return NO_TIMING;
  const timing = new TimingFields(fields, rules);
  if (!passesChecks(timing, report)) return NO_TIMING;
  const { timeout, max_tries, retry_delay, delay, not_before } = timing;
  return {
    overrides: {
      ...(timeout !== undefined && { timeoutMs: timeout }),
      ...(max_tries !== undefined && { maxTries: max_tries }),
      ...(retry_delay !== undefined && { retryDelayMs: retry_delay }),
    },
    delayMs: delay,
    notBeforeMs: not_before,
  };
}

function durationProblem(ms: number | undefined, minMs: number, maxMs: number): string | undefined {
  if (ms === undefined || (ms >= minMs && ms <= maxMs)) return undefined;
  if (Number.isNaN(ms)) return 'must be a duration with its unit, such as "500ms", "30s" or "2m"';
  return `must be from ${formatDuration(minMs)} to ${formatDuration(maxMs)}, got ${formatDuration(ms)}`;
}

function timeProblem(timeMs: number | undefined): string | undefined {
  if (timeMs === undefined || timeMs <= Date.now() + MAX_DELAY_MS) return undefined;
  return Number.isNaN(timeMs)
    ? 'must be an ISO 8601 time with a zone, such as "2030-01-31T09:00:00Z"'
    : `must be at most ${formatDuration(MAX_DELAY_MS)} from now`;
}

function parseCount(value: unknown): number | undefined {
  const count = typeof value === 'string' && /^\s*\d+\s*$/.test(value) ? Number(value) : value;
  return Number.isInteger(count) ? (count as number) : undefined;
}

function parseTime(value: unknown): number | undefined {
  const match = typeof value === 'string' ? ISO_TIME.exec(value.trim()) : null;
  if (!match) return undefined;
  const [, date = '', time, seconds = '00', fraction = '', zone = ''] = match;
  // Date.parse would take 30 February for a day in March.
  if (new Date(date).getUTCDate() !== Number(date.slice(8))) return undefined;
  const offset = zone.length === 3 ? `${zone}:00` : zone.toUpperCase();
  // Rounded up, because a job is never early.
  const fractionMs = Math.ceil(Number(fraction.slice(1).padEnd(9, '0')) / 1e6);
  return Date.parse(`${date}T${time}:${seconds}${offset}`) + fractionMs;
}
