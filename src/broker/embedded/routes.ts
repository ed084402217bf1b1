import type { Address, Topology } from '../broker.js';
import type { Database } from './database.js';

export type Target = [queueId: number, ttlMs: number | null, isListener: 0 | 1];

const TARGETS = 'SELECT id, ttl_ms, session IS NOT NULL FROM queues';

/** Which queues exist, and which of them an address leads to. */
export class Routes {
  private readonly known = new Map<string, Target[]>();

  constructor(private readonly database: Database) {}

  declare({ name: topology, queues, exchanges }: Topology): void {
    for (const { name, messageTtlMs = null, delayed } of queues) {
      this.database.run(
        `INSERT INTO queues (name, topology, ttl_ms) VALUES (?, ?, ?)
         ON CONFLICT (name) DO UPDATE SET topology = excluded.topology
         WHERE excluded.topology IS NOT NULL AND topology IS NOT excluded.topology`,
        name,
        // Delays are counted for the topology that asked for them, not one that only sends here.
        delayed ? topology : null,
        messageTtlMs,
      );
    }
    for (const { name, type, bindings } of exchanges) {
      this.database.run('INSERT OR IGNORE INTO exchanges VALUES (?, ?)', name, type);
      for (const { queue, routingKey } of bindings) this.bind(name, routingKey, queue);
    }
    this.forget();
  }

  addListener(queue: string, session: string, source?: Exclude<Address, { queue: string }>): void {
    this.database.run('INSERT INTO queues (name, session) VALUES (?, ?)', queue, session);
    if (source) this.bind(source.exchange, source.routingKey, queue);
    this.forget();
  }

  removeListener(queue: string): void {
    this.database.run(
      'DELETE FROM slots WHERE queue = (SELECT id FROM queues WHERE name = ?)',
      queue,
    );
    this.database.run('DELETE FROM bindings WHERE queue = ?', queue);
    this.database.run('DELETE FROM queues WHERE name = ?', queue);
    this.forget();
  }

  targets(to: Address): Target[] {
    const key = 'queue' in to ? to.queue : `${to.exchange}\0${to.routingKey}`;
    let targets = this.known.get(key);
    if (!targets) this.known.set(key, (targets = this.lookUp(to)));
    return targets;
  }

  /** What was looked up holds for one transaction: after it, another process may change it. */
  forget(): void {
    this.known.clear();
  }

  private bind(exchange: string, routingKey: string, queue: string): void {
    this.database.run(
      'INSERT OR IGNORE INTO bindings VALUES (?, ?, ?)',
      exchange,
      routingKey,
      queue,
    );
  }

  private lookUp(to: Address): Target[] {
    if ('queue' in to) return this.database.rows(`${TARGETS} WHERE name = ?`, to.queue);
    return this.database.rows(
      `${TARGETS} WHERE name IN (
         SELECT queue FROM bindings JOIN exchanges ON exchanges.name = exchange
         WHERE exchange = ? AND (type = 'fanout' OR routing_key = ?))`,
      to.exchange,
      to.routingKey,
    );
  }
}
