/** Far more than a test takes, and reached in seconds by jobs that keep making jobs. */
const MOST_STEPS = 100_000;

interface Step {
  readonly dueMs: number;
  readonly run: () => void | Promise<void>;
}

/**
 * Time that passes only when a test says so. Steps run one after another, each from its own due
 * time, so the time that one job spends does not delay another.
 */
export class ManualClock {
  /** Soonest first. */
  private readonly steps: Step[] = [];
  private isRunning = false;

  constructor(public nowMs: number) {}

  after(delayMs: number, run: Step['run']): void {
    const dueMs = this.nowMs + delayMs;
    const before = this.steps.findLastIndex((step) => step.dueMs <= dueMs);
    this.steps.splice(before + 1, 0, { dueMs, run });
  }

  /** With an infinite `waitMs`, the clock stops at the last step. */
  async advance(waitMs: number): Promise<void> {
    if (this.isRunning) throw new Error('The clock is already running: await run() and advance()');
    this.isRunning = true;
    const untilMs = this.nowMs + waitMs;
    try {
      for (let count = 0; this.steps[0] && this.steps[0].dueMs <= untilMs; count++) {
        if (count === MOST_STEPS) {
          throw new Error(`Still busy after ${MOST_STEPS} steps: does each job enqueue another?`);
        }
        const step = this.steps.shift()!;
        this.nowMs = step.dueMs;
        await step.run();
      }
      if (Number.isFinite(untilMs)) this.nowMs = untilMs;
    } finally {
      this.isRunning = false;
    }
  }
}
