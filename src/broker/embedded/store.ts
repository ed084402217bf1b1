import { errorMessage } from '../../error-message.js';
import type { Log } from '../../log.js';
import { Database } from './database.js';
import { GroupCommit } from './group-commit.js';
import { Queues } from './queues.js';
import { Routes } from './routes.js';
import { Sessions } from './sessions.js';

/** How soon another process's writes are noticed. A look costs a few microseconds. */
const POLL_MS = 25;
/** A process that has just written is likely to write again, so for a while looks are more frequent. */
const ALERT_POLL_MS = 3;
const ALERT_FOR_MS = 1000;
const LIVENESS_CHECK_MS = 500;

export interface Reader {
  readonly queue: string;
  /** Takes messages inside a transaction, and returns how to hand them out once it is committed. */
  take(queueId: number): () => void;
}

/**
 * The open file and what keeps it moving. Every transaction ends by offering the ready messages to
 * the readers, so a publish and its delivery, or an ack and the refill, share one fsync.
 */
export class Store {
  readonly database: Database;
  readonly routes: Routes;
  readonly queues: Queues;
  readonly sessions: Sessions;
  readonly commits: GroupCommit;
  readonly readers = new Set<Reader>();
  private timer: NodeJS.Timeout | undefined;
  private sweepAt = Infinity;
  private checkLivenessAt = 0;
  private alertUntil = 0;
  private seenVersion: number | undefined;
  private suspectsDeath = true;

  constructor(
    path: string,
    private readonly log: Log,
  ) {
    this.database = new Database(path);
    this.routes = new Routes(this.database);
    this.queues = new Queues(this.database, this.routes);
    this.sessions = new Sessions(this.database, this.routes, this.queues);
    this.commits = new GroupCommit(this.database, {
      begin: () => this.begin(),
      end: () => this.dispatch(),
      problemChanged: (problem) => {
        if (problem) log.error({ path }, problem);
        else log.info({ path }, 'The embedded broker can store messages again');
      },
    });
    this.poll();
  }

  close(): void {
    clearTimeout(this.timer);
    this.sessions.leave();
    this.database.close();
  }

  private begin(): void {
    this.routes.forget();
    if (this.suspectsDeath) this.sessions.buryDead();
  }

  private dispatch(): () => void {
    const now = Date.now();
    let deadlines = this.queues.deadlines();
    if (Math.min(deadlines.dueAt, deadlines.expiresAt) <= now) {
      this.queues.sweep(now);
      deadlines = this.queues.deadlines();
    }
    // While expired messages remain, a reader could be given one. The next sweep follows at once.
    const handOuts = deadlines.expiresAt > now ? this.offer() : [];
    return () => {
      this.suspectsDeath = false;
      const sweepAt = Math.min(deadlines.dueAt, deadlines.expiresAt);
      const sooner = sweepAt < this.sweepAt;
      this.sweepAt = sweepAt;
      if (sweepAt <= now) this.commits.wake();
      else if (sooner || sweepAt < now + POLL_MS) this.poll();
      for (const handOut of handOuts) handOut();
    };
  }

  private offer(): (() => void)[] {
    if (this.readers.size === 0) return [];
    const nonEmpty = this.queues.nonEmpty();
    const handOuts = [];
    for (const reader of this.readers) {
      const queueId = nonEmpty.get(reader.queue);
      if (queueId !== undefined) handOuts.push(reader.take(queueId));
    }
    return handOuts;
  }

  /** The one timer, for delays, expiry and other processes alike. */
  private poll(): void {
    const now = Date.now();
    const untilSweepMs = this.sweepAt - now;
    const othersActed = this.othersActed();
    if (othersActed) this.alertUntil = now + ALERT_FOR_MS;
    if (othersActed || untilSweepMs <= 0) this.commits.wake();
    clearTimeout(this.timer);
    const pollMs = now < this.alertUntil ? ALERT_POLL_MS : POLL_MS;
    const delayMs = untilSweepMs > 0 ? Math.min(untilSweepMs, pollMs) : pollMs;
    this.timer = setTimeout(() => this.poll(), delayMs);
  }

  private othersActed(): boolean {
    try {
      if (performance.now() >= this.checkLivenessAt) {
        this.checkLivenessAt = performance.now() + LIVENESS_CHECK_MS;
        this.suspectsDeath ||= this.sessions.dead().length > 0;
      }
      const previous = this.seenVersion;
      this.seenVersion = this.database.foreignVersion();
      return this.suspectsDeath || this.seenVersion !== previous;
    } catch (error) {
      this.log.debug({ error: errorMessage(error) }, 'Could not look for other processes');
      return true;
    }
  }
}
