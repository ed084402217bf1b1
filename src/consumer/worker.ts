import type { Broker, Delivery, Settlement, Subscription } from '../broker/broker.js';
import { Flow } from '../flow/flow.js';
import type { Host } from '../flow/host.js';
import { CrashGuard } from './crash-guard.js';
import type { ConsumerOptions } from './options.js';
import { queuesOf } from './queues.js';
import type { RunnerParts } from './runner-parts.js';
import { Runner, type Source } from './runner.js';
import type { Solitude } from './solitude.js';

const LINK_CHECK_MS = 200;

/** Feeds one consumer's queues to its runner. */
export class Worker {
  private readonly flow: Flow;
  private readonly runner: Runner;
  private guard: CrashGuard | undefined;
  private subscriptions: Subscription[] = [];
  private linkCheck: NodeJS.Timeout | undefined;
  private sawTransientJob = false;

  constructor(
    private readonly parts: RunnerParts,
    private readonly broker: Broker,
  ) {
    const consumer = parts.options.name;
    this.flow = new Flow(parts.options.flow, ({ origin, lastFailure: reason }, backingOff) =>
      parts.events.emit('backingOff', { consumer, origin, backingOff, reason }),
    );
    this.runner = new Runner(parts, this.flow);
  }

  get options(): ConsumerOptions {
    return this.parts.options;
  }

  get isConsuming(): boolean {
    return this.subscriptions.length > 0 && this.subscriptions.every(({ active }) => active);
  }

  /** The hosts that this worker has called. */
  get hosts(): Iterable<Readonly<Host>> {
    return this.flow.hosts;
  }

  start(solitude: Solitude): void {
    const { options, hooks, caller } = this.parts;
    const queues = queuesOf(options);
    // Only a subclass's code can end the process over one job.
    if (hooks.overridden.size > 0 || caller.intercepted) {
      this.guardAgainstCrashes(new CrashGuard(this.runner, queues, solitude));
    }
    const { concurrency } = options.flow;
    const consume = (queue: string, window: number, source: Source = {}): Subscription =>
      this.broker.consume(
        queue,
        window,
        (delivery) => this.handle(delivery, source),
        (delivery, cause) =>
          this.runner.condemn(delivery, `What follows from this job cannot be stored: ${cause}`),
      );
    this.subscriptions = [
      // Beside the running calls there is room for jobs being stored and for those next in line.
      consume(queues.api, 2 * concurrency),
      consume(queues.callbacks, 2 * concurrency),
      ...queues.lanes.map((queue, lane) => consume(queue, Math.ceil(1.25 * concurrency), { lane })),
      consume(queues.suspects, 1),
    ];
  }

  /** Starts no more calls, and resolves once those that are running are settled. */
  async stop(): Promise<void> {
    clearInterval(this.linkCheck);
    const stopped = this.subscriptions.splice(0).map((subscription) => subscription.stop());
    this.flow.stop();
    await Promise.all(stopped);
  }

  private handle(delivery: Delivery, source: Source): Promise<Settlement> {
    if (!delivery.persistent && !this.sawTransientJob) {
      this.sawTransientJob = true;
      this.parts.events.emit('transientJob', { consumer: this.options.name });
    }
    return (this.guard ?? this.runner).handle(delivery, source);
  }

  private guardAgainstCrashes(guard: CrashGuard): void {
    this.guard = guard;
    let wasConsuming = false;
    this.linkCheck = setInterval(() => {
      guard.linkWasLost ||= wasConsuming && !this.isConsuming;
      wasConsuming = this.isConsuming;
    }, LINK_CHECK_MS).unref();
  }
}
