import type { CallOutcome } from '../http/outcome.js';

/** A host that usually takes longer than this is slow, and no call is overdue sooner. */
export const PROMPT_MS = 250;
/** Silence this long, with calls running, means that the host is down and not merely slow. */
export const DOWN_AFTER_MS = 3000;
const FAILURES_BEFORE_BACKING_OFF = 20;
const SHORTEST_PROBE_GAP_MS = 100;
const LONGEST_PROBE_GAP_MS = 5000;
/** A timer that fires this late is made up for, so that a high rate is reached. */
const TIMER_SLACK_MS = 5;

export type HostState = 'new' | 'prompt' | 'slow' | 'silent' | 'backing off';

/** What this worker has learnt about one origin from its own calls. */
export class Host {
  running = 0;
  /** How many of the running calls have taken far longer than usual. */
  overdue = 0;
  /** Jobs that this worker has set aside, less those that it has taken up again. */
  setAside = 0;
  /** Jobs from a lane that wait in this worker, and so are in no queue's depth. */
  held = 0;
  /** A moving average; undefined until the first answer. */
  latencyMs: number | undefined;
  /** Time spent with calls running since the last answer. */
  quietMs = 0;
  /** Only those that are the host's own fault, which lead to backing off. */
  failuresInARow = 0;
  lastFailure: string | undefined;
  /** In a row and for any reason, such as a 401: what an operator has to see. */
  failedTries = 0;
  lastTryFailure: string | undefined;
  /** The rate limit, or the pause between probes, allows no call before this. */
  nextStartAt = 0;
  lastUsedAt = 0;
  private backingOffSince = 0;

  constructor(
    readonly origin: string,
    readonly limit: number,
    readonly gapMs: number,
  ) {}

  get state(): HostState {
    if (this.failuresInARow >= FAILURES_BEFORE_BACKING_OFF) return 'backing off';
    if (this.quietMs > this.patienceMs) return 'silent';
    if (this.latencyMs === undefined) return 'new';
    return this.latencyMs > PROMPT_MS ? 'slow' : 'prompt';
  }

  get isAnswering(): boolean {
    const { state } = this;
    return state === 'prompt' || state === 'slow';
  }

  get isDown(): boolean {
    const { state } = this;
    return state === 'backing off' || (state === 'silent' && this.quietMs > DOWN_AFTER_MS);
  }

  /** How long a call may take before it is overdue. */
  get patienceMs(): number {
    return Math.max(PROMPT_MS, 4 * (this.latencyMs ?? 0));
  }

  /** The time between the starts of two calls when the host is kept busy. */
  get turnMs(): number {
    return Math.max(this.gapMs, (this.latencyMs ?? 0) / Math.max(1, this.limit - this.overdue));
  }

  started(now: number): void {
    this.running++;
    this.lastUsedAt = now;
    if (this.gapMs === 0) return;
    const dueAt = now - this.nextStartAt < TIMER_SLACK_MS ? this.nextStartAt : now;
    this.nextStartAt = dueAt + this.gapMs;
  }

  /** With no outcome, the call was not made after all. */
  finished(outcome: CallOutcome | undefined, tookMs: number, now: number): void {
    this.running--;
    this.lastUsedAt = now;
    const kind = outcome?.error?.kind;
    if (!outcome || kind === 'denied' || kind === 'interceptor') return;

    if (kind !== 'timeout') {
      this.quietMs = 0;
      this.latencyMs = 0.9 * (this.latencyMs ?? tookMs) + 0.1 * tookMs;
    }
    if (outcome.error) this.failed(outcome.error.message, now);
    else if (blamesHost(outcome.response.status))
      this.failed(`HTTP ${outcome.response.status}`, now);
    else this.succeeded(now);
  }

  judged(failure: string | undefined): void {
    this.failedTries = failure === undefined ? 0 : this.failedTries + 1;
    this.lastTryFailure = failure;
  }

  private failed(reason: string, now: number): void {
    this.lastFailure = reason;
    if (++this.failuresInARow === FAILURES_BEFORE_BACKING_OFF) this.backingOffSince = now;
    if (this.failuresInARow < FAILURES_BEFORE_BACKING_OFF) return;
    const pauseMs = Math.max(SHORTEST_PROBE_GAP_MS, (now - this.backingOffSince) / 4);
    this.nextStartAt = Math.max(this.nextStartAt, now + Math.min(pauseMs, LONGEST_PROBE_GAP_MS));
  }

  private succeeded(now: number): void {
    if (this.failuresInARow === 0) return;
    this.failuresInARow = 0;
    this.nextStartAt = Math.min(this.nextStartAt, now + this.gapMs);
  }
}

/** Other statuses are about the one job, and show that the host is well. */
function blamesHost(status: number): boolean {
  return status >= 500 || status === 429 || status === 408;
}
