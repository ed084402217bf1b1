import type { TryEvent } from '../consumer/events.js';
import { ActivitySeries, type Series } from './activity-series.js';

const KEPT_TRIES = 2000;
const REPORTED_TRIES = 50;

export interface RecentTry {
  job_id: string;
  /** ISO 8601: when the try ended. */
  at: string;
  stage: TryEvent['stage'];
  try: number;
  max_tries: number;
  target: string;
  duration_ms: number;
  outcome: TryEvent['outcome'];
  status?: number;
  reason?: string;
  retry_in_ms?: number;
}

export interface ActivityReport {
  series: Series;
  /** Latest first. */
  tries: RecentTry[];
}

export interface TrySearch {
  /** Any part of a job id. */
  readonly jobId?: string;
  readonly failedOnly?: boolean;
}

interface KeptTry {
  readonly event: TryEvent;
  readonly atMs: number;
  readonly sequence: number;
}

class TryRing {
  readonly tries: KeptTry[] = [];
  private next = 0;

  add(kept: KeptTry): void {
    this.tries[this.next] = kept;
    this.next = (this.next + 1) % KEPT_TRIES;
  }
}

/** What one consumer has done lately in this process. Recording is cheap; reading does the work. */
export class Activity {
  private readonly series: ActivitySeries;
  // Apart, so that a flood of successes cannot push out the failures that somebody will look for.
  private readonly successes = new TryRing();
  private readonly failures = new TryRing();
  private recorded = 0;

  constructor(private readonly now: () => number = Date.now) {
    this.series = new ActivitySeries(now());
  }

  record(event: TryEvent): void {
    const atMs = this.now();
    const succeeded = event.outcome === 'success';
    this.series.add(atMs, succeeded, event.origin === undefined ? undefined : event.durationMs);
    (succeeded ? this.successes : this.failures).add({ event, atMs, sequence: this.recorded++ });
  }

  report({ jobId = '', failedOnly = false }: TrySearch = {}): ActivityReport {
    const tries = this.failures.tries
      .concat(failedOnly ? [] : this.successes.tries)
      .filter(({ event }) => event.jobId.includes(jobId))
      .sort((a, b) => b.sequence - a.sequence)
      .slice(0, REPORTED_TRIES);
    return { series: this.series.read(this.now()), tries: tries.map(showTry) };
  }
}

function showTry({ event, atMs }: KeptTry): RecentTry {
  return {
    job_id: event.jobId,
    at: new Date(atMs).toISOString(),
    stage: event.stage,
    try: event.try,
    max_tries: event.maxTries,
    target: event.target,
    duration_ms: Math.round(event.durationMs * 10) / 10,
    outcome: event.outcome,
    status: event.status,
    reason: event.reason,
    retry_in_ms: event.retryInMs,
  };
}
