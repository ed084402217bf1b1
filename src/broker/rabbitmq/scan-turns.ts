import { within } from '../../within.js';
import { BrokerUnavailableError, type Message, type QueueStats, type ScanStep } from '../broker.js';
import type { Context } from './context.js';
import { replyCode, RESOURCE_LOCKED } from './failures.js';
import { Scan } from './scan.js';
import type { SpareChannel } from './spare-channel.js';
import { ignore, pause, pauseAfterMs } from './timing.js';

const MAX_TURN_WAIT_MS = 60_000;
/** How long a caller that has seen all it wants waits for the queue to be put back in order. */
const TIDY_MS = 400;
const REQUEUE_CHECKS = 6;

/** A scan hides the messages that it holds, so the scans of a queue take turns, across processes. */
export class ScanTurns {
  private readonly last = new Map<string, Promise<void>>();

  constructor(
    private readonly context: Context,
    private readonly spare: SpareChannel,
    private readonly stats: (queue: string) => Promise<QueueStats>,
  ) {}

  async scan(queue: string, visit: (message: Message) => ScanStep): Promise<void> {
    // Before joining the line, so that while the broker is down the waits do not add up.
    await this.stats(queue);
    let onVisited: () => void = ignore;
    const visited = new Promise<void>((resolve) => (onVisited = resolve));
    const previous = this.last.get(queue) ?? Promise.resolve();
    const done = previous.then(() => this.takeTurn(queue, visit, onVisited));
    this.last.set(queue, done.catch(ignore));
    await Promise.race([done, visited.then(() => within(TIDY_MS, done, ignore))]);
  }

  private async takeTurn(
    queue: string,
    visit: (message: Message) => ScanStep,
    onVisited: () => void,
  ): Promise<void> {
    const { context, spare } = this;
    const lock = `${queue}.scan-lock`;
    try {
      await this.acquire(lock, queue);
      const { ready } = await this.stats(queue);
      const scan = new Scan(context, queue, visit);
      await scan.run(ready, onVisited);
      await this.untilRequeued(queue, scan.staying);
    } finally {
      const released = spare.run((channel) => channel.deleteQueue(lock));
      await within<unknown>(TIDY_MS, released.catch(ignore), ignore);
    }
  }

  /** An exclusive queue belongs to one connection at a time, and goes if that connection dies. */
  private async acquire(lock: string, queue: string): Promise<void> {
    const { link, closed } = this.context;
    const deadline = Date.now() + MAX_TURN_WAIT_MS;
    for (let failures = 0; Date.now() < deadline; failures++) {
      const locked = this.spare
        .run((channel) => channel.assertQueue(lock, { exclusive: true, durable: false }))
        .catch((error: unknown) => {
          if (replyCode(error) !== RESOURCE_LOCKED) throw error;
        });
      if (await link.answer(locked)) return;
      await pause(pauseAfterMs(failures), closed);
    }
    throw new BrokerUnavailableError(`Another process is still reading ${queue}. Try again later`);
  }

  /** A quorum queue takes messages back a moment after their channel has closed. */
  private async untilRequeued(queue: string, expected: number): Promise<void> {
    for (let checks = 0; checks < REQUEUE_CHECKS; checks++) {
      const { ready, consumers } = await this.stats(queue);
      if (ready >= expected || consumers > 0) return;
      await pause(pauseAfterMs(checks), this.context.closed);
    }
  }
}
