import { errorMessage } from '../../error-message.js';
import { BrokerUnavailableError } from '../broker.js';
import type { Database } from './database.js';
import { isBusy } from './file-lock.js';

const BUSY_RETRY_MS = 1;
const FAILURE_RETRY_MS = 250;
const PATIENCE_MS = 5000;
/** Hundreds of large results in one transaction would stall running calls for seconds. */
const SLICE_MS = 50;

/** Thrown by a write before it has changed anything. It fails alone, and its group goes on. */
export class RefusedWrite extends Error {}

interface Write {
  work: () => unknown;
  resolve: (result: never) => void;
  reject: (error: Error) => void;
  /** Infinity for a write that is tried until it is stored. */
  deadline: number;
  result?: unknown;
}

export interface CommitHooks {
  /** Runs first in every transaction. */
  begin(): void;
  /** Runs last in every transaction, and returns what to do once that is committed. */
  end?(): () => void;
  /** Told when writes start to fail, and when they work again. */
  problemChanged?(problem: string | undefined): void;
}

/** Gathers the writes of one turn of the event loop into one transaction, and so one fsync. */
export class GroupCommit {
  problem: string | undefined;
  private writes: Write[] = [];
  private cancelFlush: (() => void) | undefined;
  private busySince: number | undefined;
  private closed = false;

  constructor(
    private readonly database: Database,
    private readonly hooks: CommitHooks,
  ) {}

  /** Runs `work` at most once. Rejects if the file cannot be written, or stays busy. */
  attempt<Result>(work: () => Result): Promise<Result> {
    return this.enqueue(work, performance.now() + PATIENCE_MS);
  }

  /** Runs `work` again after every rollback, until it is stored or the broker is closed. */
  insist<Result>(work: () => Result): Promise<Result> {
    return this.enqueue(work, Infinity);
  }

  /** Like `insist`, for housekeeping that is not worth waiting for once writes fail. */
  async eventually(work: () => void): Promise<void> {
    await this.attempt(work).catch(() => void this.insist(work).catch(ignoreClosed));
  }

  /** Asks for a transaction, for the sake of the hooks. */
  wake(): void {
    if (this.cancelFlush || this.closed) return;
    const immediate = setImmediate(() => this.flush());
    this.cancelFlush = () => clearImmediate(immediate);
  }

  /** Takes no more writes. Gives those it has, and then `last`, up to `waitMs` to be stored. */
  async finish(last: () => void, waitMs: number): Promise<void> {
    const stored = this.enqueue(last, performance.now() + waitMs);
    this.closed = true;
    await stored.catch(() => undefined);
    this.close();
  }

  close(): void {
    this.closed = true;
    this.cancelFlush?.();
    for (const write of this.writes.splice(0)) write.reject(closedError());
  }

  private enqueue<Result>(work: () => Result, deadline: number): Promise<Result> {
    if (this.closed) return Promise.reject(closedError());
    return new Promise((resolve, reject) => {
      this.writes.push({ work, resolve, reject, deadline, result: undefined });
      this.wake();
    });
  }

  private flush(): void {
    const writes = this.writes;
    this.writes = [];
    this.cancelFlush = undefined;
    let committed: (() => void) | undefined;
    try {
      committed = this.database.transaction(() => this.apply(writes));
    } catch (error) {
      if (isBusy(error)) this.waitForLock(writes);
      else this.waitForRepair(writes, error);
      return;
    }
    this.busySince = undefined;
    this.report(undefined);
    for (const { result, resolve, reject } of writes) {
      if (result instanceof RefusedWrite) reject(result);
      else resolve(result as never);
    }
    committed?.();
  }

  /** Those that it has no time for are moved from `writes` to the next transaction. */
  private apply(writes: Write[]): (() => void) | undefined {
    this.hooks.begin();
    // An empty transaction commits even on a full disk, and would pass for a recovery.
    if (this.problem && this.hooks.problemChanged) this.database.writeVersion();
    const endAt = performance.now() + SLICE_MS;
    for (const [index, write] of writes.entries()) {
      if (index > 0 && !this.closed && performance.now() > endAt) {
        this.writes = writes.splice(index).concat(this.writes);
        this.wake();
        break;
      }
      try {
        write.result = write.work();
      } catch (error) {
        if (!(error instanceof RefusedWrite)) throw error;
        write.result = error;
      }
    }
    return this.hooks.end?.();
  }

  private waitForLock(writes: Write[]): void {
    const now = performance.now();
    const problem = `Another process keeps ${this.database.path} locked`;
    this.busySince ??= now;
    const stuck = now - this.busySince >= PATIENCE_MS;
    if (stuck) this.report(problem);
    this.retry(writes, now, problem, stuck ? FAILURE_RETRY_MS : BUSY_RETRY_MS);
  }

  private waitForRepair(writes: Write[], error: unknown): void {
    const problem = `Cannot write to ${this.database.path} (is its disk full?): ${errorMessage(error)}`;
    this.busySince = undefined;
    this.report(problem);
    this.retry(writes, Number.MAX_VALUE, problem, FAILURE_RETRY_MS);
    try {
      this.database.checkpoint();
    } catch {
      // It needs room too, and is tried again after the next failure.
    }
  }

  private retry(writes: Write[], cutoff: number, problem: string, delayMs: number): void {
    for (const write of writes) {
      if (write.deadline <= cutoff) write.reject(new BrokerUnavailableError(problem));
    }
    this.writes = writes.filter(({ deadline }) => deadline > cutoff).concat(this.writes);
    this.cancelFlush?.();
    const timer = setTimeout(() => this.flush(), delayMs);
    this.cancelFlush = () => clearTimeout(timer);
  }

  private report(problem: string | undefined): void {
    if (problem === this.problem) return;
    this.problem = problem;
    this.hooks.problemChanged?.(problem);
  }
}

/** `insist` gives up only when the broker closes, which ends the whole session anyway. */
export function ignoreClosed(): void {}

export function closedError(): BrokerUnavailableError {
  return new BrokerUnavailableError('The embedded broker is closed');
}
