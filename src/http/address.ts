import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';

export type Address = ipaddr.IPv4 | ipaddr.IPv6;
export type Range = [network: Address, bits: number];

/** IPv6 ranges that lead to an IPv4 address, with the byte at which it starts. */
const IPV4_CARRIERS: [Range, number][] = [
  [ipaddr.parseCIDR('::ffff:0:0/96'), 12], // IPv4-mapped
  [ipaddr.parseCIDR('::ffff:0:0:0/96'), 12], // IPv4-translated
  [ipaddr.parseCIDR('::/96'), 12], // IPv4-compatible
  [ipaddr.parseCIDR('64:ff9b::/96'), 12], // NAT64
  [ipaddr.parseCIDR('64:ff9b:1::/48'), 12], // NAT64, local use
  [ipaddr.parseCIDR('2002::/16'), 2], // 6to4
];

export function inRange(address: Address, range: Range): boolean {
  return address.kind() === range[0].kind() && address.match(range);
}

/** The address that a connection really reaches, however it is spelled or wrapped. */
export function parseAddress(text: string): Address {
  const address = ipaddr.parse(text.replace(/%.*/, ''));
  // `::` and `::1` lie in the IPv4-compatible range, but carry nothing.
  if (address.range() === 'unspecified' || address.range() === 'loopback') return address;
  const start = IPV4_CARRIERS.find(([range]) => inRange(address, range))?.[1];
  if (start === undefined) return address;
  return ipaddr.fromByteArray(address.toByteArray().slice(start, start + 4));
}

/** An address or a CIDR range in its usual spelling; otherwise undefined. */
export function parseRange(text: string): Range | undefined {
  const [, host = '', prefix] = /^([^/%]+)(?:\/(\d{1,3}))?$/.exec(text) ?? [];
  if (!isIP(host)) return undefined;
  const fullBits = isIP(host) === 4 ? 32 : 128;
  const bits = prefix === undefined ? fullBits : Number(prefix);
  if (bits > fullBits) return undefined;
  const reached = parseAddress(host);
  const isWrapped = fullBits === 128 && reached.kind() === 'ipv4' && bits >= 96;
  return isWrapped ? [reached, bits - 96] : [ipaddr.parse(host), bits];
}

export interface Endpoint {
  readonly secure: boolean;
  /** A name or an address, without brackets. */
  readonly host: string;
  readonly port: number;
}

export function endpointOf(url: URL): Endpoint {
  const secure = url.protocol === 'https:';
  const host = url.hostname.replace(/^\[|\]$/g, '');
  return { secure, host, port: Number(url.port || (secure ? 443 : 80)) };
}

/** `Partner.Example.` and `partner.example` are one host. */
export function canonicalName(host: string): string {
  return host.toLowerCase().replace(/\.$/, '');
}
