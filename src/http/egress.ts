import { networkInterfaces } from 'node:os';
import { canonicalName, inRange, parseAddress, parseRange } from './address.js';
import type { Address, Range } from './address.js';
import type { EgressOptions } from './options.js';

/** The last label starts with a letter, so that a mistyped address does not pass as a name. */
const HOST_NAME = /^(\*\.)?([\w-]+\.)*[a-z][\w-]*\.?$/i;

const METADATA_RANGES = [
  '169.254.0.0/16', // link-local, where most clouds serve metadata
  'fe80::/10',
  'fd00:ec2::/32', // AWS
  'fd20:ce::254', // Google Cloud
  '168.63.129.16', // Azure
  '100.100.100.200', // Alibaba Cloud
  '192.0.0.192', // Oracle Cloud
].map((text) => parseRange(text) as Range);

/** A host name (`*.` for its subdomains), an address, a CIDR range or the word `private`. */
export function isEgressRule(text: string): boolean {
  return HOST_NAME.test(text) || parseRange(text) !== undefined;
}

function isMetadata(address: Address): boolean {
  return METADATA_RANGES.some((range) => inRange(address, range));
}

function isThisMachine(address: Address): boolean {
  if (address.range() === 'loopback') return true;
  return Object.values(networkInterfaces())
    .flatMap((entries) => entries ?? [])
    .some((entry) => parseAddress(entry.address).toString() === address.toString());
}

class Rules {
  readonly ranges: Range[];
  readonly coversPrivate: boolean;
  private readonly names: string[];

  constructor(entries: string[]) {
    const words = entries.filter((entry) => !parseRange(entry)).map(canonicalName);
    this.ranges = entries.map(parseRange).filter((range) => range !== undefined);
    this.coversPrivate = words.includes('private');
    this.names = words.filter((word) => word !== 'private');
  }

  covers(host: string, address: Address | undefined): boolean {
    const name = canonicalName(host);
    const isNamed = (rule: string): boolean =>
      rule.startsWith('*.') ? name.endsWith(rule.slice(1)) : name === rule;
    if (this.names.some(isNamed)) return true;
    if (!address) return false;
    if (this.coversPrivate && address.range() !== 'unicast') return true;
    return this.ranges.some((range) => inRange(address, range));
  }
}

/** Decides which addresses may be connected to. It makes no connection itself. */
export class EgressGuard {
  private readonly allow: Rules;
  private readonly deny: Rules;
  private readonly ownPorts = new Set<number>();

  constructor({ allow, deny }: EgressOptions) {
    this.allow = new Rules(allow);
    this.deny = new Rules(deny);
  }

  /** Whether the operator denies addresses, and not only names. */
  get deniesAddresses(): boolean {
    return this.deny.coversPrivate || this.deny.ranges.length > 0;
  }

  denyOwnPort(port: number): void {
    this.ownPorts.add(port);
  }

  /** Why `host` may not be called at `addressText`, or undefined if it may. */
  refusal(host: string, addressText: string | undefined, port: number): string | undefined {
    const address = addressText === undefined ? undefined : reachedAddress(addressText);
    if (address && !this.isAllowedOnPurpose(address)) {
      if (isMetadata(address)) return `${addressText} is a link-local or cloud metadata address`;
      if (this.ownPorts.has(port) && isThisMachine(address)) {
        return `port ${port} on this machine is QueuePro's own`;
      }
    }
    if (!this.deny.covers(host, address) || this.allow.covers(host, address)) return undefined;
    const resolved = addressText && addressText !== host ? ` (${addressText})` : '';
    return `egress.deny forbids ${host}${resolved}`;
  }

  /** A name, a wide range or `private` must not lift the built-in denials by accident. */
  private isAllowedOnPurpose(address: Address): boolean {
    return this.allow.ranges.some(
      ([network, bits]) =>
        inRange(address, [network, bits]) &&
        (bits === network.toByteArray().length * 8 || isMetadata(network)),
    );
  }
}

/** A connection to `0.0.0.0` or `::` arrives on loopback. */
function reachedAddress(text: string): Address {
  const address = parseAddress(text);
  if (address.range() !== 'unspecified') return address;
  return parseAddress(address.kind() === 'ipv4' ? '127.0.0.1' : '::1');
}
