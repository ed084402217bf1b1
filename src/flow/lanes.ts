import type { Host } from './host.js';

/** A lane is a queue of jobs that are set aside. Their number is fixed, however many hosts there are. */
export const LANE_COUNT = 9;
/** The jobs of hosts that are down gather here, out of the way of hosts that are only busy. */
export const DOWN_LANE = 0;

/** A host that has not used its lane for this long gives it up. */
const VACATE_AFTER_MS = 10_000;
/** Finding one job that can run in the down lane is worth looking this far for the next. */
const LOOK_AHEAD = 64;
/** A host that keeps failing and recovering would otherwise keep the down lane spinning. */
const SWEEP_GAP_MS = 30_000;

/** Chooses the lane for a host's backlog, and says when a backlog is in another's way. */
export class Lanes {
  private readonly tenants = new Map<Host, { lane: number; usedAt: number }>();
  private readonly withDownJobs = new WeakSet<Host>();
  /** The lanes that a host which answers is using. */
  private wanted = new Set<number>();
  /** This worker's share of the down lane's depth. */
  private downJobs = 0;
  /** How many jobs of the down lane may be sent round again without the usual pause. */
  private sweep = 0;
  private isSweepWanted = false;
  private sweptAt = -Infinity;

  /** The lane for a job that cannot run now. */
  assign(host: Host, from: number | undefined, now: number): number {
    if (from !== undefined) this.left(host, from);
    host.setAside++;
    if (host.isDown || (host.state === 'silent' && from !== undefined && this.wanted.has(from))) {
      this.downJobs++;
      this.withDownJobs.add(host);
      return DOWN_LANE;
    }
    const lane = this.tenants.get(host)?.lane ?? this.emptiestFor(host);
    this.tenants.set(host, { lane, usedAt: now });
    return lane;
  }

  /** A job from a lane has started. */
  served(host: Host, lane: number, now: number): void {
    this.left(host, lane);
    if (lane !== DOWN_LANE) this.tenants.set(host, { lane, usedAt: now });
    else if (!host.isDown) this.sweep = Math.max(this.sweep, LOOK_AHEAD);
  }

  /** The counts stop at 0, since the job may have been set aside by another worker. */
  left(host: Host, lane: number): void {
    host.setAside = Math.max(0, host.setAside - 1);
    if (lane === DOWN_LANE) this.downJobs = Math.max(0, this.downJobs - 1);
  }

  /** Its jobs may lie anywhere in the down lane, so that is worth one quick pass. */
  recovered(host: Host): void {
    if (this.withDownJobs.delete(host)) this.isSweepWanted = true;
  }

  /** Whether a job should leave its lane at once, because jobs that could run are behind it. */
  mustMakeWay(host: Host, lane: number): boolean {
    if (lane !== DOWN_LANE)
      return this.wanted.has(lane) && !host.isAnswering && host.state !== 'new';
    if (this.sweep === 0 || !host.isDown) return false;
    this.sweep--;
    return true;
  }

  review(now: number): void {
    if (this.isSweepWanted && now - this.sweptAt >= SWEEP_GAP_MS) {
      this.isSweepWanted = false;
      this.sweptAt = now;
      this.sweep = Math.max(this.sweep, this.downJobs);
    }
    this.wanted = new Set();
    for (const [host, { lane, usedAt }] of this.tenants) {
      if (now - usedAt > VACATE_AFTER_MS) this.tenants.delete(host);
      else if (host.isAnswering) this.wanted.add(lane);
    }
  }

  /** The search starts from a hash of the origin, so that workers tend to agree. */
  private emptiestFor({ origin }: Host): number {
    const load = new Array<number>(LANE_COUNT).fill(0);
    for (const [tenant, { lane }] of this.tenants) {
      load[lane]! += tenant.isAnswering ? this.tenants.size : 1;
    }
    const hash = [...origin].reduce((sum, char) => (sum * 31 + char.charCodeAt(0)) >>> 0, 0);
    const busyLanes = LANE_COUNT - 1;
    const lanes = Array.from({ length: busyLanes }, (_, step) => 1 + ((hash + step) % busyLanes));
    return lanes.reduce((best, lane) => (load[lane]! < load[best]! ? lane : best));
  }
}
