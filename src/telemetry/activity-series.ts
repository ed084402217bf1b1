const WINDOW_SECONDS = 300;
/** Each bucket is 9% wider than the one before, from 0.25 ms to over an hour. */
const BUCKETS_PER_DOUBLING = 8;
const SHORTEST_MS = 0.25;
const BUCKETS = 24 * BUCKETS_PER_DOUBLING;

/** One entry in each list for each whole second, oldest first. */
export interface Series {
  /** Epoch seconds. */
  at: number[];
  succeeded: number[];
  failed: number[];
  /** Null for a second without a call. */
  p50_ms: (number | null)[];
  p99_ms: (number | null)[];
}

class Second {
  succeeded = 0;
  failed = 0;
  private calls = 0;
  private readonly callsByDuration = new Uint32Array(BUCKETS);

  constructor(readonly at: number) {}

  addCall(durationMs: number): void {
    const doublings = Math.log2(Math.max(1, durationMs / SHORTEST_MS));
    this.callsByDuration[Math.min(BUCKETS - 1, Math.round(doublings * BUCKETS_PER_DOUBLING))]!++;
    this.calls++;
  }

  percentileMs(share: number): number | null {
    if (this.calls === 0) return null;
    let toPass = Math.ceil(share * this.calls);
    const bucket = this.callsByDuration.findIndex((calls) => (toPass -= calls) <= 0);
    return Number((SHORTEST_MS * 2 ** (bucket / BUCKETS_PER_DOUBLING)).toPrecision(3));
  }
}

/** Tries counted by the second in which they ended, in constant memory. */
export class ActivitySeries {
  private readonly seconds = new Array<Second | undefined>(WINDOW_SECONDS + 1);
  private readonly firstSecond: number;

  constructor(startedAtMs: number) {
    this.firstSecond = Math.floor(startedAtMs / 1000);
  }

  /** `callMs` is undefined for a try that made no call. */
  add(nowMs: number, succeeded: boolean, callMs: number | undefined): void {
    const at = Math.floor(nowMs / 1000);
    const second = this.find(at) ?? (this.seconds[at % this.seconds.length] = new Second(at));
    if (succeeded) second.succeeded++;
    else second.failed++;
    if (callMs !== undefined) second.addCall(callMs);
  }

  /** The running second is left out, or every chart would end in a dip. */
  read(nowMs: number): Series {
    const end = Math.floor(nowMs / 1000);
    const start = Math.max(this.firstSecond, end - WINDOW_SECONDS);
    const at = Array.from({ length: end - start }, (_, index) => start + index);
    const seconds = at.map((each) => this.find(each));
    return {
      at,
      succeeded: seconds.map((second) => second?.succeeded ?? 0),
      failed: seconds.map((second) => second?.failed ?? 0),
      p50_ms: seconds.map((second) => second?.percentileMs(0.5) ?? null),
      p99_ms: seconds.map((second) => second?.percentileMs(0.99) ?? null),
    };
  }

  private find(at: number): Second | undefined {
    const second = this.seconds[at % this.seconds.length];
    return second?.at === at ? second : undefined;
  }
}
