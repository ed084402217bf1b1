import { setTimeout as sleep } from 'node:timers/promises';
import type { Message, ScanStep } from '../broker.js';
import { GroupCommit } from './group-commit.js';
import { decode } from './queues.js';
import { READY } from './schema.js';
import type { Store } from './store.js';

const PAGE_SIZE = 32;
const SLICE_MS = 8;
/** Between slices, other processes get their turn to write. */
const PAUSE_MS = 1;

/**
 * One pass over a queue, in short slices. A slice visits under the write lock, so no other scan or
 * consumer can take a message between its visit and its replacement. It has a transaction to
 * itself, so that a queue can be listed even while other writes fail.
 */
export class Scan {
  private readonly commits: GroupCommit;
  private after = 0;
  private newest: number | undefined;
  private failure: { error: unknown } | undefined;

  constructor(
    private readonly queue: string,
    private readonly visit: (message: Message) => ScanStep,
    private readonly store: Store,
  ) {
    this.commits = new GroupCommit(store.database, { begin: () => store.routes.forget() });
  }

  async run(): Promise<void> {
    try {
      while (await this.commits.attempt(() => this.slice())) await sleep(PAUSE_MS);
    } finally {
      this.abort();
    }
    if (this.failure) throw this.failure.error;
  }

  abort(): void {
    this.commits.close();
  }

  /** Returns whether there is more to visit. */
  private slice(): boolean {
    const { queues, routes, commits } = this.store;
    const [queueId] = routes.targets({ queue: this.queue })[0] ?? [];
    if (queueId === undefined) return false;
    this.newest ??= queues.newestId();
    const endAt = performance.now() + SLICE_MS;
    do {
      const page = queues.peek(queueId, PAGE_SIZE, this.after);
      for (const stored of page) {
        const [id] = stored;
        if (id > this.newest) return false;
        const step = this.ask(decode(stored));
        if (step === 'stop') return false;
        this.after = id;
        if (step === 'keep') continue;
        // If this is refused, the scan ends with that error and its earlier steps are committed.
        queues.add(step.successors);
        queues.remove(queueId, READY, id);
        commits.wake();
      }
      if (page.length === 0) return false;
    } while (performance.now() < endAt);
    return true;
  }

  private ask(message: Message): ScanStep {
    try {
      return this.visit(message);
    } catch (error) {
      this.failure = { error };
      return 'stop';
    }
  }
}
