import { WINDOW_BYTES } from '../broker/broker.js';
import type { CallOutcome } from '../http/outcome.js';
import type { Admission, Applicant, Gate } from './gate.js';
import { Host, PROMPT_MS } from './host.js';
import { Lanes } from './lanes.js';
import type { FlowOptions } from './options.js';
import { type Slot, Slots } from './slots.js';

const TICK_MS = 50;
/** How long a host's first answer may hold up a main queue. */
const FIRST_ANSWER_MS = 100;
/** A lane's jobs wait in memory this long before they go round again, which paces the cycling. */
const HOLD_MS = 4000;
const LONGEST_HOLD_MS = 60_000;
/** Idle hosts are forgotten, oldest first, beyond this many. */
const REMEMBERED_HOSTS = 10_000;

interface Waiter {
  readonly applicant: Applicant;
  readonly since: number;
  readonly resolve: (admission: Admission) => void;
}

/**
 * Keeps one host's trouble from the others. A job that cannot start waits in memory only while
 * that holds nobody up. Otherwise it is set aside in a lane, and the jobs behind it move on.
 */
export class Flow implements Gate {
  private readonly known = new Map<string, Host>();
  /** Hosts are served in turn: one that gets a slot moves to the end of this map. */
  private readonly lines = new Map<Host, Waiter[]>();
  private readonly alarms = new Set<Host>();
  private readonly lanes = new Lanes();
  private readonly slots: Slots;
  private ticker: NodeJS.Timeout | undefined;
  private stopping = false;

  constructor(
    private readonly options: FlowOptions,
    /** Told when backing off from a host starts or ends. */
    private readonly onBackingOff: (host: Host, backingOff: boolean) => void,
  ) {
    this.slots = new Slots(options.concurrency);
  }

  get hosts(): Iterable<Host> {
    return this.known.values();
  }

  isPrompt(origin: string): boolean {
    const host = this.known.get(origin);
    return host?.state === 'prompt' && host.gapMs === 0 && host.overdue === 0;
  }

  judged(origin: string, failure: string | undefined): void {
    this.known.get(origin)?.judged(failure);
  }

  admit(applicant: Applicant): Admission | Promise<Admission> {
    if (this.stopping) return { answer: 'stopping' };
    this.ticker ??= setInterval(() => this.tick(), TICK_MS);
    const now = performance.now();
    const host = this.known.get(applicant.origin) ?? this.meet(applicant.origin, now);
    const line = this.lines.get(host);
    if (!line && this.mayStart(host, applicant, now)) return this.start(host, applicant, now);
    if (!this.mayWait(host, applicant, 0, line?.length ?? 0))
      return this.refuse(host, applicant, 0);

    const waiting = new Promise<Admission>((resolve) => {
      const waiter = { applicant, since: now, resolve };
      if (!line) this.lines.set(host, [waiter]);
      else if (applicant.urgent) line.unshift(waiter);
      else line.push(waiter);
    });
    if (applicant.lane === undefined) return waiting;
    host.held++;
    return waiting.finally(() => host.held--);
  }

  /** Lets running calls finish and starts no more. */
  stop(): void {
    this.stopping = true;
    clearInterval(this.ticker);
    for (const line of this.lines.values()) {
      for (const waiter of line) waiter.resolve({ answer: 'stopping' });
    }
    this.lines.clear();
  }

  private meet(origin: string, now: number): Host {
    for (const old of this.known.values()) {
      if (this.known.size < REMEMBERED_HOSTS) break;
      const isIdle = old.running === 0 && !this.lines.has(old) && old.nextStartAt <= now;
      if (isIdle) this.known.delete(old.origin);
    }
    const { concurrency = Infinity, gapMs = 0 } = this.options.hosts.get(origin) ?? {};
    const host = new Host(origin, Math.min(concurrency, this.options.concurrency), gapMs);
    this.known.set(origin, host);
    return host;
  }

  private mayStart(host: Host, { lane, bytes }: Applicant, now: number): boolean {
    // A main queue hands out only so many bytes, which large jobs that hang would use up.
    const shareBytes = WINDOW_BYTES / (host.state === 'prompt' ? 2 : 8);
    if (lane === undefined && host.running * bytes >= shareBytes) return false;
    if (now >= host.nextStartAt) return this.slots.hasRoomFor(host);
    this.wakeAt(host, host.nextStartAt - now);
    return false;
  }

  private mayWait(host: Host, applicant: Applicant, heldMs: number, ahead: number): boolean {
    const { lane, urgent, waitLeftMs } = applicant;
    if (lane === undefined && !urgent) {
      if (host.state === 'new') {
        // While some hosts hang, many may, and a pause for each would add up.
        const mayPause = ahead === 0 || (this.slots.overdue === 0 && host.gapMs === 0);
        return mayPause && host.quietMs <= FIRST_ANSWER_MS;
      }
      return host.state === 'prompt' && (ahead + 1) * host.turnMs <= PROMPT_MS;
    }
    if (host.isDown && (urgent || heldMs >= waitLeftMs)) return false;
    const twoCallsMs = host.isDown ? 0 : 2 * (host.latencyMs ?? 0);
    const holdMs = Math.min(Math.max(HOLD_MS, twoCallsMs), LONGEST_HOLD_MS);
    return heldMs < holdMs && (lane === undefined || !this.lanes.mustMakeWay(host, lane));
  }

  private refuse(host: Host, { lane, waitLeftMs }: Applicant, heldMs: number): Admission {
    if (lane !== undefined && heldMs >= waitLeftMs) {
      this.lanes.left(host, lane);
      return { answer: 'waited too long', lastFailure: host.isDown ? host.lastFailure : undefined };
    }
    return { answer: 'set aside', lane: this.lanes.assign(host, lane, performance.now()) };
  }

  private start(host: Host, { lane }: Applicant, now: number): Admission {
    const slot = this.slots.take(host, now);
    host.started(now);
    if (lane !== undefined) this.lanes.served(host, lane, now);
    return { answer: 'call', done: (outcome) => this.finish(slot, outcome) };
  }

  private finish(slot: Slot, outcome: CallOutcome | undefined): void {
    const now = performance.now();
    const { host } = slot;
    const before = host.state;
    this.slots.free(slot);
    // Time in which this process was too busy to tick is not the host's.
    host.finished(outcome, Math.min(now - slot.startedAt, slot.ageMs + TICK_MS), now);
    const after = host.state;
    if (after === before) {
      this.serve(now, 1);
      return;
    }
    if (host.isAnswering) this.lanes.recovered(host);
    if (before === 'backing off' || after === 'backing off') {
      this.onBackingOff(host, after === 'backing off');
    }
    this.serve(now, Infinity);
  }

  /** Starts up to `most` waiting jobs. The loop meets a host again after moving it to the end. */
  private serve(now: number, most: number): void {
    for (const [host, line] of this.lines) {
      while (line.length > 0 && this.mayStart(host, line[0]!.applicant, now)) {
        const waiter = line.shift()!;
        // A lone host stays where it is, since a Map that is rewritten for each job makes garbage.
        const makesWay = line.length === 0 || this.lines.size > 1;
        if (makesWay) {
          this.lines.delete(host);
          if (line.length > 0) this.lines.set(host, line);
        }
        waiter.resolve(this.start(host, waiter.applicant, now));
        if (--most === 0) return;
        if (makesWay) break;
      }
    }
  }

  /** A rate can be finer than a tick. */
  private wakeAt(host: Host, inMs: number): void {
    if (this.alarms.has(host)) return;
    this.alarms.add(host);
    setTimeout(
      () => {
        this.alarms.delete(host);
        this.serve(performance.now(), Infinity);
      },
      Math.min(inMs, HOLD_MS),
    ).unref();
  }

  private tick(): void {
    const now = performance.now();
    this.slots.age(TICK_MS);
    this.lanes.review(now);
    this.serve(now, Infinity);
    for (const [host, line] of this.lines) {
      const staying: Waiter[] = [];
      for (const waiter of line) {
        const heldMs = now - waiter.since;
        if (this.mayWait(host, waiter.applicant, heldMs, staying.length)) staying.push(waiter);
        else waiter.resolve(this.refuse(host, waiter.applicant, heldMs));
      }
      if (staying.length > 0) this.lines.set(host, staying);
      else this.lines.delete(host);
    }
    if (this.slots.running > 0 || this.lines.size > 0) return;
    clearInterval(this.ticker);
    this.ticker = undefined;
  }
}
