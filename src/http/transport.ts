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

  constructor(options: HttpOptions, lookup?: Lookup) {
    this.guard = new EgressGuard(options.egress);
    this.pool = new ConnectionPool(new Dialer(this.guard, new Resolver(lookup), options.proxy));
  }

  send(request: WireRequest): Promise<CallOutcome> {
    if (request.spentMs >= request.timeoutMs) {
      return Promise.resolve({ error: timedOut(request.timeoutMs) });
    }
    return new Promise((resolve) => new Exchange(request, this.pool, resolve).start('any'));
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
}
