import type { Delivery, Outgoing, Settlement } from '../broker/broker.js';
import { countOf, HEADER, stageOf, without } from './headers.js';
import type { Queues } from './queues.js';
import type { Runner, Source } from './runner.js';
import type { Solitude } from './solitude.js';

/** After this many crashes with a job in hand, it runs one suspect at a time. */
const SUSPECT = 2;
/** After this many, nothing else runs beside it. One more crash is then its own doing. */
const ALONE = 3;
/** Lets every job from the last crash be marked before one of them can cause the next. */
const PAUSE_MS = 500;

/**
 * Finds a job on which a hook ends the process. A broker says only that a message was delivered
 * before, so the count of crashes is written on the message before it runs again.
 */
export class CrashGuard {
  /** A lost link also marks messages as redelivered, and that says nothing about them. */
  linkWasLost = false;

  constructor(
    private readonly runner: Runner,
    private readonly queues: Queues,
    private readonly solitude: Solitude,
  ) {}

  handle(delivery: Delivery, source: Source): Promise<Settlement> {
    const crashes = countOf(delivery.headers, HEADER.crashes);
    if (delivery.redelivered && !this.linkWasLost) return this.blame(delivery, crashes + 1);
    if (crashes < SUSPECT) return this.together(() => this.runner.handle(delivery, source));

    // A suspect that is set aside has not crashed anything this time, and starts afresh.
    const { body, properties, persistent } = delivery;
    const headers = without(delivery.headers, [HEADER.crashes]);
    const cleared: Delivery = {
      body,
      headers,
      properties,
      persistent,
      redelivered: false,
      get revoked() {
        return delivery.revoked;
      },
    };
    const run = (): Promise<Settlement> => this.runner.handle(cleared, { urgent: true });
    return crashes < ALONE ? this.together(run) : this.solitude.alone(run);
  }

  private async together(work: () => Promise<Settlement>): Promise<Settlement> {
    const settlement = await this.solitude.together(work);
    const { next } = settlement;
    return next ? { ...settlement, next: () => this.together(next) } : settlement;
  }

  private blame(delivery: Delivery, crashes: number): Promise<Settlement> {
    if (crashes > ALONE) {
      const reason = `The worker crashed ${crashes} times on this job, the last time with no other running`;
      return this.runner.condemn(delivery, reason);
    }
    const { body, headers, properties } = delivery;
    const home = stageOf(headers) === 'call' ? this.queues.api : this.queues.callbacks;
    const marked: Outgoing = {
      to: { queue: crashes < SUSPECT ? home : this.queues.suspects },
      body,
      headers: { ...headers, [HEADER.crashes]: crashes },
      properties,
      delayMs: PAUSE_MS,
    };
    return Promise.resolve({ successors: [marked] });
  }
}
