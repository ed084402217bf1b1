import type { LookupAddress } from 'node:dns';
import { once } from 'node:events';
import { connect, isIP, type Socket } from 'node:net';
import { connect as connectTls, createSecureContext, type SecureContext } from 'node:tls';
import { endpointOf, type Endpoint } from './address.js';
import { ConnectError, toCallError } from './call-error.js';
import type { EgressGuard } from './egress.js';
import type { ProxyOptions } from './options.js';
import { openTunnel, proxyChooser, type Proxy } from './proxy.js';
import { RecentMap } from './recent-map.js';
import type { TlsIdentity } from './request.js';
import type { Resolver } from './resolver.js';

const REMEMBERED_SESSIONS = 4096;
/** Node gives up on an address after 250 ms, which a distant host cannot meet. */
const NEXT_ADDRESS_AFTER_MS = 2000;

/** How an origin is reached. */
export interface Route {
  readonly url: URL;
  readonly target: Endpoint;
  readonly tls: TlsIdentity | undefined;
  readonly proxy: Proxy | undefined;
  /** The proxy is sent each request, instead of being asked for a tunnel. */
  readonly forwarded: boolean;
}

/** Opens sockets, and only to addresses that the guard has passed. */
export class Dialer {
  private readonly proxyFor: (target: Endpoint) => Proxy | undefined;
  private readonly sessions = new RecentMap<Buffer>(REMEMBERED_SESSIONS);
  /** Shared, because Node would otherwise build one for each connection. */
  private defaultContext: SecureContext | undefined;

  constructor(
    private readonly guard: EgressGuard,
    private readonly resolver: Resolver,
    proxy: ProxyOptions,
  ) {
    this.proxyFor = proxyChooser(proxy);
  }

  route(origin: string, tls: TlsIdentity | undefined): Route {
    const url = new URL(origin);
    const target = endpointOf(url);
    const proxy = this.proxyFor(target);
    const forwarded = proxy !== undefined && !target.secure && !this.guard.deniesAddresses;
    return { url, target, tls, proxy, forwarded };
  }

  /** Aborting `signal` closes whatever has been opened so far. */
  async dial(route: Route, signal: AbortSignal): Promise<Socket> {
    const { target, proxy, tls } = route;
    const socket = proxy
      ? await this.dialProxy(route, proxy, signal)
      : await openSocket(target, await this.permittedAddresses(target), signal);
    return target.secure ? this.handshake(socket, target, tls, signal) : socket;
  }

  private async permittedAddresses({ host, port }: Endpoint): Promise<LookupAddress[]> {
    const addresses = await this.resolver.resolve(host);
    const refusals = addresses.map(({ address }) => this.guard.refusal(host, address, port));
    const permitted = addresses.filter((_, index) => refusals[index] === undefined);
    if (permitted.length > 0) return permitted;
    throw new ConnectError('denied', refusals[0] ?? `${host} has no address`);
  }

  private async dialProxy(route: Route, proxy: Proxy, signal: AbortSignal): Promise<Socket> {
    const host = await this.hostForProxy(route.target);
    try {
      let socket = await openSocket(proxy, await this.resolver.resolve(proxy.host), signal);
      if (proxy.secure) socket = await this.handshake(socket, proxy, undefined, signal);
      if (!route.forwarded) await openTunnel(socket, proxy, { ...route.target, host });
      return socket;
    } catch (error) {
      const { kind, message } = toCallError(error, 'refused');
      throw new ConnectError(kind, `proxy: ${message}`);
    }
  }

  /**
   * A proxy resolves names for itself, so where addresses are denied it is given a checked address.
   * Otherwise it is given the name: its own rules need that, and only it may be able to resolve it.
   */
  private async hostForProxy(target: Endpoint): Promise<string> {
    const { host, port } = target;
    if (this.guard.deniesAddresses) {
      const permitted = await this.permittedAddresses(target);
      // Fewer proxies can reach IPv6.
      return permitted.reduce((best, next) => (next.family < best.family ? next : best)).address;
    }
    const addresses = await this.resolver.resolve(host).catch(() => [{ address: undefined }]);
    for (const { address } of addresses) {
      const refusal = this.guard.refusal(host, address, port);
      if (refusal) throw new ConnectError('denied', refusal);
    }
    return host;
  }

  private async handshake(
    socket: Socket,
    { host, port }: Endpoint,
    tls: TlsIdentity | undefined,
    signal: AbortSignal,
  ): Promise<Socket> {
    const sessionKey = `${host} ${port} ${tls?.name ?? ''}`;
    const secured = connectTls({
      socket,
      host,
      servername: isIP(host) ? undefined : host,
      secureContext: tls?.context ?? (this.defaultContext ??= createSecureContext()),
      session: this.sessions.get(sessionKey),
      ALPNProtocols: ['http/1.1'],
    });
    secured.on('session', (session: Buffer) => this.sessions.set(sessionKey, session));
    // An alert leaves the socket open, and undici would report only the close that follows.
    secured.on('error', (error: Error) => secured.destroy(error));
    try {
      await once(secured, 'secureConnect', { signal });
      return secured;
    } catch (error) {
      secured.destroy();
      this.sessions.delete(sessionKey);
      throw new ConnectError('tls', toCallError(error, 'tls').message);
    }
  }
}

async function openSocket(
  { host, port }: Endpoint,
  addresses: LookupAddress[],
  signal: AbortSignal,
): Promise<Socket> {
  signal.throwIfAborted();
  const socket = connect({
    host,
    port,
    // No second lookup, whose answer could differ from the one that was checked.
    lookup: (_host, _options, answer) => process.nextTick(answer, null, addresses),
    autoSelectFamily: true,
    autoSelectFamilyAttemptTimeout: NEXT_ADDRESS_AFTER_MS,
    noDelay: true,
    keepAlive: true,
    keepAliveInitialDelay: 60_000,
  });
  signal.addEventListener('abort', () => socket.destroy());
  // Whoever uses the socket hears its errors; this covers the moments between two users.
  socket.on('error', () => {});
  await once(socket, 'connect', { signal });
  return socket;
}
