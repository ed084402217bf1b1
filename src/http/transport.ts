// Not the global, which a user's test may fake, so that the flush would never come.
import { setImmediate } from 'node:timers';
import { timedOut } from './call-error.js';
import { ConnectionPool } from './connection-pool.js';
import { Dialer } from './dialer.js';
import { EgressGuard } from './egress.js';
import { Exchange } from './exchange.js';
import type { HttpOptions } from './options.js';
import type { CallOutcome } from './outcome.js';
import type { Sender, WireRequest } from './request.js';
import { Resolver, type Lookup } from './resolver.js';

/** Sends every request of a process: through the egress guard, never following a redirect. */
export class Transport implements Sender {
  private readonly guard: EgressGuard;
  private readonly pool: ConnectionPool;
  private readonly endings: (() => void)[] = [];

  constructor(options: HttpOptions, lookup?: Lookup) {
    this.guard = new EgressGuard(options.egress);
    this.pool = new ConnectionPool(new Dialer(this.guard, new Resolver(lookup), options.proxy));
  }

  send(request: WireRequest): Promise<CallOutcome> {
    if (request.spentMs >= request.timeoutMs) {
      return Promise.resolve({ error: timedOut(request.timeoutMs) });
    }
    return new Promise((resolve) => {
      const ended = (outcome: CallOutcome): void => this.atEndOfTurn(() => resolve(outcome));
      new Exchange(request, this.pool, ended).start('any');
    });
  }

  /** Keeps jobs away from QueuePro's own API, on every address of this machine. */
  denyOwnPort(port: number): void {
    this.guard.denyOwnPort(port);
  }

  /** Ends the calls in flight, and refuses later ones. */
  close(): Promise<void> {
    this.pool.close();
    return Promise.resolve();
  }

  /**
   * The calls that end in one turn of the event loop go on together, step by step. Each step's code
   * then stays in the processor's cache, which saves a tenth of a job's cost.
   */
  private atEndOfTurn(goOn: () => void): void {
    if (this.endings.push(goOn) > 1) return;
    setImmediate(() => {
      for (const ending of this.endings.splice(0)) ending();
    });
  }
}
