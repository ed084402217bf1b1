import { randomUUID } from 'node:crypto';
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Database } from './database.js';
import { FileLock, isBusy } from './file-lock.js';
import type { Queues } from './queues.js';
import type { Routes } from './routes.js';

const PREFIX = 'session-';
/** Another process may have the lock for an instant, to see whether it is free. */
const PROBE_WAIT_MS = 1000;

/**
 * Subscriptions and listeners belong to a session, which lives for as long as its process holds a
 * lock file. So a worker that is slow or paused keeps its messages, and a dead one loses them.
 * Whatever writes must be called inside a transaction.
 */
export class Sessions {
  private readonly own = PREFIX + randomUUID();
  private lock: FileLock | undefined;

  constructor(
    private readonly database: Database,
    private readonly routes: Routes,
    private readonly queues: Queues,
  ) {}

  /** The name of this broker's session, which starts at the first call. */
  join(): string {
    if (!this.lock) {
      const lock = new FileLock(this.lockPath(this.own));
      lock.acquire(PROBE_WAIT_MS);
      this.lock = lock;
    }
    return this.own;
  }

  /** Returns the id under which the subscription holds messages. */
  subscribe(queue: string): number {
    const sql = 'INSERT INTO subscriptions (queue, session) VALUES (?, ?)';
    return this.database.run(sql, queue, this.join());
  }

  unsubscribe(holder: number): void {
    this.queues.release(holder);
    this.database.run('DELETE FROM subscriptions WHERE id = ?', holder);
  }

  dead(): string[] {
    const recorded = this.database.rows<[string]>(
      'SELECT session FROM subscriptions UNION SELECT session FROM queues WHERE session NOT NULL',
    );
    const locks = readdirSync(this.database.lockDir).filter((name) => name.startsWith(PREFIX));
    return [...new Set([...recorded.flat(), ...locks])].filter(
      (session) => session !== this.own && !this.isAlive(session),
    );
  }

  buryDead(): void {
    for (const session of this.dead()) {
      this.clear(session);
      rmSync(this.lockPath(session), { force: true });
    }
  }

  /** Returns a session's messages to their queues, and removes its listeners. */
  clear(session = this.own): void {
    const { database } = this;
    const held = database.rows<[number]>('SELECT id FROM subscriptions WHERE session = ?', session);
    for (const [holder] of held) this.unsubscribe(holder);
    const heard = database.rows<[string]>('SELECT name FROM queues WHERE session = ?', session);
    for (const [queue] of heard) this.routes.removeListener(queue);
  }

  /** From here on, other processes clear whatever this session has left. */
  leave(): void {
    this.lock?.close();
    rmSync(this.lockPath(this.own), { force: true });
  }

  private isAlive(session: string): boolean {
    const lock = new FileLock(this.lockPath(session));
    try {
      lock.acquire();
      return false;
    } catch (error) {
      if (isBusy(error)) return true;
      throw error;
    } finally {
      lock.close();
    }
  }

  private lockPath(session: string): string {
    return join(this.database.lockDir, session);
  }
}
