import type { Socket } from 'node:net';
import { Client, type buildConnector, type Dispatcher } from 'undici';
import { ConnectError, MAX_HEADER_BYTES, toCallError } from './call-error.js';
import type { Dialer, Route } from './dialer.js';
import type { WireRequest } from './request.js';
import { passOverContinue } from './unsolicited-continue.js';

const CLIENT_OPTIONS: Client.Options = {
  // The exchange's one deadline stands in for undici's timeouts between chunks.
  headersTimeout: 0,
  bodyTimeout: 0,
  maxHeaderSize: MAX_HEADER_BYTES,
  keepAliveTimeout: 30_000,
  keepAliveMaxTimeout: 60_000,
  keepAliveTimeoutThreshold: 500,
};

/** One socket to one origin, carrying one request at a time. */
export class Connection {
  /** Whether the present socket has already carried an answer. */
  reused = false;
  private readonly client: Client;
  private socket: Socket | undefined;
  private dialing: AbortController | undefined;

  constructor(
    readonly poolKey: string,
    private readonly route: Route,
    private readonly dialer: Dialer,
    onSocketClosed: (connection: Connection) => void,
  ) {
    const connect: buildConnector.connector = (_options, callback) => this.dial(callback);
    this.client = new Client(route.url, { ...CLIENT_OPTIONS, connect });
    this.client.on('connect', () => passOverContinue(this.socket!));
    this.client.on('disconnect', () => onSocketClosed(this));
  }

  get isOpen(): boolean {
    return this.socket?.destroyed === false;
  }

  dispatch(request: WireRequest, handler: Dispatcher.DispatchHandler): void {
    const { url, target, proxy, forwarded } = this.route;
    const options = {
      method: request.method,
      path: forwarded ? url.origin + request.path : request.path,
      headers: forwarded ? { ...request.headers, ...proxy?.headers } : request.headers,
      body: request.body,
      // Nothing is pipelined behind it, which spares undici a look at its queue.
      blocking: false,
      // Or undici would reconnect whenever a job's `host` header differs from the last one's.
      servername: target.host,
    };
    this.client.dispatch(options, handler);
  }

  /** Fails the request in flight, if any, with `reason`. */
  destroy(reason: Error | null = null): void {
    this.dialing?.abort();
    this.client.destroy(reason, () => {});
  }

  /** undici asks again if it finds the socket closed before it has written the request. */
  private dial(callback: buildConnector.Callback): void {
    this.reused = false;
    this.dialing = new AbortController();
    this.dialer.dial(this.route, this.dialing.signal).then(
      (socket) => {
        this.dialing = undefined;
        this.socket = socket;
        callback(null, socket);
      },
      (error: unknown) => {
        const { kind, message } = toCallError(error, 'refused');
        callback(new ConnectError(kind, message), null);
      },
    );
  }
}
