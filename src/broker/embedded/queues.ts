import { errorMessage } from '../../error-message.js';
import {
  type Address,
  type Message,
  type Outgoing,
  type QueueStats,
  WINDOW_BYTES,
} from '../broker.js';
import type { Database } from './database.js';
import { RefusedWrite } from './group-commit.js';
import type { Routes, Target } from './routes.js';
import { READY, WAITING } from './schema.js';

/** A listener that is this far behind misses further messages, so that it cannot fill the disk. */
export const LISTENER_BACKLOG = 50_000;
/** How many messages one transaction makes ready or expires. It bounds the event loop's pause. */
const SWEEP_SIZE = 1000;

export type Stored = [id: number, redelivered: 0 | 1, envelope: string, body: Buffer];

export function decode([, , envelope, body]: Stored): Message {
  const { headers, properties } = JSON.parse(envelope) as Omit<Message, 'body'>;
  return { body, headers, properties };
}

/** A message whose body, if large, has yet to be read. */
type Glimpse = [id: number, redelivered: 0 | 1, envelope: string, body: Buffer | null];

/** The messages in the queues. Whatever writes must be called inside a transaction. */
export class Queues {
  constructor(
    private readonly database: Database,
    private readonly routes: Routes,
  ) {}

  /** Adds all of them, or refuses before adding any. */
  add(messages: readonly Outgoing[]): void {
    const routed = messages.map((message) => ({
      message,
      envelope: encodeEnvelope(message),
      targets: this.route(message),
    }));
    for (const { message, envelope, targets } of routed) {
      if (envelope === undefined) continue;
      for (const target of targets) this.insert(message, envelope, target);
    }
  }

  /** The oldest ready messages after the id `after`, up to the one that uses up `roomBytes`. */
  peek(queueId: number, limit: number, after = 0, roomBytes = WINDOW_BYTES): Stored[] {
    // Bodies that would fit even if all were as large come with the rows, in one query.
    const rows = this.database.rows<Glimpse>(
      `SELECT message, redelivered, envelope, iif(length(body) <= ?, body, NULL)
       FROM slots CROSS JOIN messages ON messages.id = message
       WHERE queue = ? AND holder = ${READY} AND message > ? ORDER BY message LIMIT ?`,
      roomBytes / limit,
      queueId,
      after,
      limit,
    );
    let count = 0;
    for (const row of rows) {
      if (roomBytes <= 0) break;
      row[3] ??= this.database.value<Buffer>('SELECT body FROM messages WHERE id = ?', row[0])!;
      roomBytes -= row[3].length;
      count++;
    }
    return rows.slice(0, count) as Stored[];
  }

  /** Gives `holder` the oldest ready messages, until it holds `window` or has no room left. */
  hold(queueId: number, holder: number, window: number, roomBytes: number): Stored[] {
    const held = this.database.value<number>(
      'SELECT count(*) FROM slots WHERE queue = ? AND holder = ?',
      queueId,
      holder,
    );
    const room = window - (held ?? 0);
    const taken = room > 0 && roomBytes > 0 ? this.peek(queueId, room, 0, roomBytes) : [];
    const last = taken.at(-1);
    if (last) {
      this.database.run(
        `UPDATE slots SET holder = ? WHERE queue = ? AND holder = ${READY} AND message <= ?`,
        holder,
        queueId,
        last[0],
      );
    }
    return taken;
  }

  remove(queueId: number, holder: number, id: number): void {
    this.database.run(
      'DELETE FROM slots WHERE queue = ? AND holder = ? AND message = ?',
      queueId,
      holder,
      id,
    );
  }

  /** Puts one message back in its place, or all that `holder` has. */
  release(holder: number, id: number | null = null): void {
    this.database.run(
      `UPDATE slots SET holder = ${READY}, redelivered = 1
       WHERE queue = (SELECT queues.id FROM queues JOIN subscriptions ON queue = name
                      WHERE subscriptions.id = ?1)
         AND holder = ?1 AND (?2 IS NULL OR message = ?2)`,
      holder,
      id,
    );
  }

  /** Makes ready some of the messages whose delay is over, and drops some that have expired. */
  sweep(now: number): void {
    this.database.run(
      `UPDATE slots SET holder = ${READY} WHERE (queue, holder, message) IN (
         SELECT queue, holder, message FROM slots INDEXED BY slots_due
         WHERE holder = ${WAITING} AND due_at <= ? ORDER BY due_at LIMIT ${SWEEP_SIZE})`,
      now,
    );
    this.database.run(
      `DELETE FROM slots WHERE (queue, holder, message) IN (
         SELECT queue, holder, message FROM slots INDEXED BY slots_expiry
         WHERE holder = ${READY} AND expires_at <= ? LIMIT ${SWEEP_SIZE})`,
      now,
    );
  }

  /** When the next delay ends and when the next message expires, or Infinity. */
  deadlines(): { dueAt: number; expiresAt: number } {
    const [dueAt, expiresAt] =
      this.database.row<(number | null)[]>(
        `SELECT (SELECT min(due_at) FROM slots INDEXED BY slots_due WHERE holder = ${WAITING}),
                (SELECT min(expires_at) FROM slots INDEXED BY slots_expiry
                 WHERE holder = ${READY} AND expires_at IS NOT NULL)`,
      ) ?? [];
    return { dueAt: dueAt ?? Infinity, expiresAt: expiresAt ?? Infinity };
  }

  /** The ids, by name, of the queues that have ready messages. */
  nonEmpty(): Map<string, number> {
    return new Map(
      this.database.rows<[string, number]>('SELECT name, id FROM queues WHERE ready > 0'),
    );
  }

  newestId(): number {
    return this.database.value('SELECT max(id) FROM messages') ?? 0;
  }

  stats(queue: string): QueueStats {
    const [ready, consumers] = this.database.row<[number, number]>(
      `SELECT ready, (SELECT count(*) FROM subscriptions WHERE queue = name)
       FROM queues WHERE name = ?`,
      queue,
    ) ?? [0, 0];
    return { ready, consumers };
  }

  waiting(topology: string): number {
    return this.database.value('SELECT sum(waiting) FROM queues WHERE topology = ?', topology) ?? 0;
  }

  private route({ to, bestEffort }: Outgoing): Target[] {
    const targets = this.routes
      .targets(to)
      .filter(([queueId, , isListener]) => !isListener || this.hasRoom(queueId));
    if (targets.length > 0 || bestEffort) return targets;
    throw new RefusedWrite(`No queue takes messages sent to ${describe(to)}`);
  }

  private hasRoom(queueId: number): boolean {
    const ready = this.database.value<number>('SELECT ready FROM queues WHERE id = ?', queueId);
    return (ready ?? 0) < LISTENER_BACKLOG;
  }

  private insert(message: Outgoing, envelope: string, [queueId, ttlMs]: Target): void {
    const { body, delayMs = 0, expiresMs = Infinity } = message;
    // Date.now() rounds down, which would end a delay a fraction of a millisecond early.
    const dueAt = Date.now() + 1 + Math.ceil(delayMs);
    const lifeMs = Math.min(expiresMs, ttlMs ?? Infinity);
    this.database.run(
      'INSERT INTO slots (queue, holder, message, due_at, expires_at) VALUES (?, ?, ?, ?, ?)',
      queueId,
      delayMs > 0 ? WAITING : READY,
      this.database.run('INSERT INTO messages (envelope, body) VALUES (?, ?)', envelope, body),
      delayMs > 0 ? dueAt : null,
      lifeMs < Infinity ? dueAt + lifeMs : null,
    );
  }
}

/** Undefined if the message is to be dropped. */
function encodeEnvelope({ to, headers, properties, bestEffort }: Outgoing): string | undefined {
  try {
    return JSON.stringify({ headers, properties });
  } catch (error) {
    if (bestEffort) return undefined;
    throw new RefusedWrite(`Headers sent to ${describe(to)} must be JSON: ${errorMessage(error)}`);
  }
}

function describe(to: Address): string {
  return 'queue' in to
    ? `queue "${to.queue}"`
    : `exchange "${to.exchange}" with routing key "${to.routingKey}"`;
}
