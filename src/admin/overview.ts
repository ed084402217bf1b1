import type { ConsumerStatus } from './status.js';
import type { HostStatus } from './hosts.js';
import type { Rates } from './rates.js';

type Depths = Omit<ConsumerStatus, 'name'>;

/** Every depth is null while the broker cannot be asked. */
export type ConsumerOverview = { [Name in keyof Depths]: Depths[Name] | null } & {
  name: string;
  /** Results are piling up with no reader. */
  unread: boolean;
  /** From here on, the figures are those of the process that answered. */
  consuming: boolean;
  rates: Rates;
  /** The worst of them, worst first. */
  hosts: HostStatus[];
};

/** The answer to `GET /consumers`. */
export interface Overview {
  broker: { description: string; problem: string | null };
  consumers: ConsumerOverview[];
}
