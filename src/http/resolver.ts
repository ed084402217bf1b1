import type { LookupAddress } from 'node:dns';
import { lookup as systemLookup } from 'node:dns/promises';
import { isIP } from 'node:net';
import { errorMessage } from '../error-message.js';
import { within } from '../within.js';
import { ConnectError } from './call-error.js';
import { RecentMap } from './recent-map.js';

export type Lookup = (host: string) => Promise<LookupAddress[]>;

const SLOW_LOOKUP_MS = 250;
const REMEMBERED_NAMES = 10_000;

/**
 * The system resolver runs on a few shared threads, which hanging names can fill. So a name has one
 * lookup at a time, and one that has resolved before keeps its addresses while a lookup is slow.
 */
export class Resolver {
  private readonly inFlight = new Map<string, Promise<LookupAddress[]>>();
  private readonly lastKnown = new RecentMap<LookupAddress[]>(REMEMBERED_NAMES);

  constructor(private readonly lookup: Lookup = (host) => systemLookup(host, { all: true })) {}

  resolve(host: string): Promise<LookupAddress[]> {
    const family = isIP(host);
    if (family) return Promise.resolve([{ address: host, family }]);
    let answer = this.inFlight.get(host);
    if (!answer) {
      const fresh = this.ask(host).finally(() => this.inFlight.delete(host));
      const known = this.lastKnown.get(host);
      answer = known ? within(SLOW_LOOKUP_MS, fresh, () => known) : fresh;
      this.inFlight.set(host, answer);
    }
    return answer;
  }

  private async ask(host: string): Promise<LookupAddress[]> {
    try {
      const addresses = await this.lookup(host);
      this.lastKnown.set(host, addresses);
      return addresses;
    } catch (error) {
      const { code = errorMessage(error) } = error as { code?: string };
      if (code === 'ENOTFOUND') this.lastKnown.delete(host);
      throw new ConnectError('dns', `${host} does not resolve (${code})`);
    }
  }
}
