import { ConnectError, SHUTTING_DOWN } from './call-error.js';
import { Connection } from './connection.js';
import type { Dialer } from './dialer.js';
import type { WireRequest } from './request.js';

const MAX_IDLE_CONNECTIONS = 4096;

function poolKeyOf({ origin, tls }: WireRequest): string {
  return tls ? `${origin} ${tls.name}` : origin;
}

/**
 * A stack of idle connections for each origin. undici's own Pool scans its clients on every
 * request, and cannot say whether a socket was reused.
 */
export class ConnectionPool {
  private readonly stacks = new Map<string, Connection[]>();
  /** Whether each connection is idle. */
  private readonly connections = new Map<Connection, boolean>();
  private idleCount = 0;
  private closed = false;

  constructor(
    private readonly dialer: Dialer,
    private readonly maxIdle = MAX_IDLE_CONNECTIONS,
  ) {}

  /** The connection used last, which is the least likely to have been closed, or a new one. */
  take(request: WireRequest): Connection {
    const connection = this.stacks.get(poolKeyOf(request))?.pop();
    if (!connection) return this.open(request);
    this.connections.set(connection, false);
    this.idleCount--;
    return connection;
  }

  open(request: WireRequest): Connection {
    if (this.closed) throw new ConnectError(SHUTTING_DOWN.kind, SHUTTING_DOWN.message);
    const route = this.dialer.route(request.origin, request.tls);
    const connection = new Connection(poolKeyOf(request), route, this.dialer, this.discardIfIdle);
    this.connections.set(connection, false);
    return connection;
  }

  release(connection: Connection): void {
    if (!connection.isOpen) return this.discard(connection);
    if (this.idleCount >= this.maxIdle) this.discardOldestIdle();
    connection.reused = true;
    this.connections.set(connection, true);
    this.idleCount++;
    const stack = this.stacks.get(connection.poolKey);
    if (stack) stack.push(connection);
    else this.stacks.set(connection.poolKey, [connection]);
  }

  discard(connection: Connection, reason?: Error): void {
    const stack = this.stacks.get(connection.poolKey);
    if (this.connections.get(connection)) {
      stack?.splice(stack.indexOf(connection), 1);
      this.idleCount--;
    }
    if (stack?.length === 0) this.stacks.delete(connection.poolKey);
    this.connections.delete(connection);
    connection.destroy(reason);
  }

  close(): void {
    this.closed = true;
    const reason = new ConnectError(SHUTTING_DOWN.kind, SHUTTING_DOWN.message);
    for (const connection of this.connections.keys()) this.discard(connection, reason);
  }

  private discardOldestIdle(): void {
    for (const [connection, isIdle] of this.connections) {
      if (isIdle) return this.discard(connection);
    }
  }

  private readonly discardIfIdle = (connection: Connection): void => {
    if (this.connections.get(connection)) this.discard(connection);
  };
}
