import { once } from 'node:events';
import { request, type IncomingMessage } from 'node:http';
import { isIP, isIPv6, type Socket } from 'node:net';
import { unescape } from 'node:querystring';
import { secretsOfHeader } from '../job/secrets.js';
import { canonicalName, endpointOf, inRange, parseAddress, parseRange } from './address.js';
import type { Endpoint } from './address.js';
import { basicAuthorization } from './basic.js';
import { ConnectError } from './call-error.js';
import type { ProxyOptions } from './options.js';

export interface Proxy extends Endpoint {
  readonly headers: Readonly<Record<string, string>>;
}

function parseProxy(text: string | undefined): Proxy | undefined {
  if (!text) return undefined;
  const url = new URL(text);
  const authorization = basicAuthorization(unescape(url.username), unescape(url.password));
  const headers: Proxy['headers'] = url.username ? { 'proxy-authorization': authorization } : {};
  return { ...endpointOf(url), headers };
}

/** What a proxy's error page could echo. Only plain HTTP requests get such a page. */
export function proxySecrets({ httpProxy }: ProxyOptions): string[] {
  const headers = Object.entries(parseProxy(httpProxy)?.headers ?? {});
  return headers.flatMap(([name, value]) => secretsOfHeader(name, value));
}

/** An entry is `*`, a domain with its subdomains, an address or a range, with an optional port. */
function parseExemption(entry: string): (target: Endpoint) => boolean {
  if (entry === '*') return () => true;
  const [, text = entry, onlyPort] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  const range = parseRange(text.replace(/[[\]]/g, ''));
  const suffix = `.${canonicalName(text).replace(/^\*?\./, '')}`;
  return ({ host, port }) => {
    if (onlyPort && Number(onlyPort) !== port) return false;
    if (isIP(host)) return range !== undefined && inRange(parseAddress(host), range);
    return `.${canonicalName(host)}`.endsWith(suffix);
  };
}

/** Which proxy, if any, a target is reached through. */
export function proxyChooser(options: ProxyOptions): (target: Endpoint) => Proxy | undefined {
  const http = parseProxy(options.httpProxy);
  const https = parseProxy(options.httpsProxy);
  const exemptions = (options.noProxy?.match(/[^\s,]+/g) ?? []).map(parseExemption);
  return (target) => {
    const proxy = target.secure ? https : http;
    return proxy && !exemptions.some((exempts) => exempts(target)) ? proxy : undefined;
  };
}

/** Turns a socket to the proxy into one to the target. */
export async function openTunnel(socket: Socket, proxy: Proxy, target: Endpoint): Promise<void> {
  const authority = `${isIPv6(target.host) ? `[${target.host}]` : target.host}:${target.port}`;
  const connect = request({
    method: 'CONNECT',
    path: authority,
    headers: { host: authority, connection: 'keep-alive', ...proxy.headers },
    createConnection: () => socket,
  }).end();
  const [{ statusCode = 0 }] = (await once(connect, 'connect')) as [IncomingMessage];
  if (statusCode < 200 || statusCode > 299) {
    throw new ConnectError('refused', `CONNECT answered ${statusCode}`);
  }
}
