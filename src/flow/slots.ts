import { Roster } from '../roster.js';
import { DOWN_AFTER_MS, type Host, type HostState } from './host.js';

/** Below this, a concurrency is taken to be meant strictly: only calls that hang are let exceed it. */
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
  place: number;
}

/**
 * Shares a consumer's concurrency among hosts. Each kind of call may take only part of what worse
 * kinds have left, so the room for hosts that answer shrinks by halves and does not run out.
 */
export class Slots {
  private readonly taken = new Roster<Slot>();
  private readonly pools: Record<Pool, number> = { new: 0, prompt: 0, slow: 0, overdue: 0 };
  /** Overdue calls that are old enough to have hung. */
  private hung = 0;

  constructor(private readonly concurrency: number) {}

  get running(): number {
    return this.taken.size;
  }

  get overdue(): number {
    return this.pools.overdue;
  }

  hasRoomFor(host: Host): boolean {
    const { concurrency, pools } = this;
    const headroom = concurrency < HEADROOM_FROM ? Math.min(this.hung, concurrency) : concurrency;
    if (host.running >= host.limit || this.taken.size >= concurrency + headroom) return false;
    const promptHasRoom = pools.new + pools.prompt < concurrency - (pools.slow + pools.overdue) / 2;
    // A host that may be hanging gets no more than it leaves for the next such host.
    const unprovenHasRoom = host.running < Math.max(1, concurrency - pools.new - pools.overdue);
    const overdueRoom = 1.5 * concurrency - pools.overdue;
    switch (host.state) {
      case 'prompt':
        // One that answers some calls and hangs on others must not collect every slot.
        return promptHasRoom && host.overdue < Math.max(1, overdueRoom);
      case 'new':
        return promptHasRoom && unprovenHasRoom;
      case 'slow':
        // Turns go by starts, so without a share of its own the slowest host would end up with all.
        return (
          pools.slow - Math.max(0, concurrency / 2 - host.running) < concurrency - pools.overdue / 2
        );
      case 'silent':
        return overdueRoom > 0 && unprovenHasRoom;
      case 'backing off':
        return overdueRoom > 0 && host.running === 0;
    }
  }

  take(host: Host, now: number): Slot {
    const slot = { host, startedAt: now, pool: POOL_OF[host.state], ageMs: 0, place: 0 };
    slot.place = this.taken.add(slot);
    this.count(slot, 1);
    return slot;
  }

  free(slot: Slot): void {
    this.taken.vacate(slot.place);
    if (hasHung(slot)) this.hung--;
    this.count(slot, -1);
  }

  /** Ages by ticks and not by the clock, so that a pause in this process is not blamed on a host. */
  age(tickMs: number): void {
    const called = new Set<Host>();
    this.hung = 0;
    for (const slot of this.taken.list()) {
      called.add(slot.host);
      slot.ageMs += tickMs;
      if (slot.pool !== 'overdue' && slot.ageMs > slot.host.patienceMs) {
        this.count(slot, -1);
        slot.pool = 'overdue';
        this.count(slot, 1);
      }
      if (hasHung(slot)) this.hung++;
    }
    for (const host of called) host.quietMs += tickMs;
  }

  private count({ pool, host }: Slot, change: 1 | -1): void {
    this.pools[pool] += change;
    if (pool === 'overdue') host.overdue += change;
  }
}

function hasHung({ pool, ageMs }: Slot): boolean {
  return pool === 'overdue' && ageMs > DOWN_AFTER_MS;
}
