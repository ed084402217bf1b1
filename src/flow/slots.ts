import type { Host, HostState } from './host.js';

/** From this concurrency up, slow and overdue calls are partly counted beside it, not within it. */
const HEADROOM_FROM = 100;

type Pool = 'new' | 'prompt' | 'slow' | 'overdue';

const POOL_OF: Record<HostState, Pool> = {
  new: 'new',
  prompt: 'prompt',
  slow: 'slow',
  silent: 'overdue',
  'backing off': 'overdue',
};

/** One running call. */
export interface Slot {
  readonly host: Host;
  readonly startedAt: number;
  pool: Pool;
  ageMs: number;
}

/**
 * Shares a consumer's concurrency among hosts. Each kind of call may take only part of what worse
 * kinds have left, so the room for hosts that answer shrinks by halves and does not run out.
 */
export class Slots {
  private readonly taken = new Set<Slot>();
  private readonly pools: Record<Pool, number> = { new: 0, prompt: 0, slow: 0, overdue: 0 };
  private readonly ceiling: number;

  constructor(private readonly concurrency: number) {
    this.ceiling = concurrency < HEADROOM_FROM ? concurrency : 2 * concurrency;
  }

  get running(): number {
    return this.taken.size;
  }

  get overdue(): number {
    return this.pools.overdue;
  }

  hasRoomFor(host: Host): boolean {
    if (host.running >= host.limit || this.taken.size >= this.ceiling) return false;
    const { concurrency, pools } = this;
    const promptHasRoom = pools.new + pools.prompt < concurrency - (pools.slow + pools.overdue) / 2;
    // A host that may be hanging gets no more than it leaves for the next such host.
    const unprovenHasRoom = host.running < Math.max(1, concurrency - pools.new - pools.overdue);
    const overdueHasRoom = pools.overdue < 1.5 * concurrency;
    switch (host.state) {
      case 'prompt':
        return promptHasRoom;
      case 'new':
        return promptHasRoom && unprovenHasRoom;
      case 'slow':
        return pools.slow < concurrency - pools.overdue / 2;
      case 'silent':
        return overdueHasRoom && unprovenHasRoom;
      case 'backing off':
        return overdueHasRoom && host.running === 0;
    }
  }

  take(host: Host, now: number): Slot {
    const slot = { host, startedAt: now, pool: POOL_OF[host.state], ageMs: 0 };
    this.taken.add(slot);
    this.count(slot, 1);
    return slot;
  }

  free(slot: Slot): void {
    this.taken.delete(slot);
    this.count(slot, -1);
  }

  /** Ages by ticks and not by the clock, so that a pause in this process is not blamed on a host. */
  age(tickMs: number): void {
    const called = new Set<Host>();
    for (const slot of this.taken) {
      called.add(slot.host);
      slot.ageMs += tickMs;
      if (slot.pool === 'overdue' || slot.ageMs <= slot.host.patienceMs) continue;
      this.count(slot, -1);
      slot.pool = 'overdue';
      this.count(slot, 1);
    }
    for (const host of called) host.quietMs += tickMs;
  }

  private count({ pool, host }: Slot, change: 1 | -1): void {
    this.pools[pool] += change;
    if (pool === 'overdue') host.overdue += change;
  }
}
