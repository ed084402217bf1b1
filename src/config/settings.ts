import type { BrokerOptions } from '../broker/options.js';
import type { ConsumerOptions } from '../consumer/options.js';
import type { HttpOptions } from '../http/options.js';
import type { OutboxOptions } from '../outbox/options.js';
import type { LogOptions } from '../telemetry/create-log.js';

export interface ServerOptions {
  host: string;
  port: number;
  token: string | undefined;
  /** Opens `/metrics` alone. */
  metricsToken: string | undefined;
  /** Origins of the pages that may open `/ws`. */
  allowedOrigins: string[];
}

/** The whole configuration: checked, with every default filled in. */
export interface Settings {
  broker: BrokerOptions;
  server: ServerOptions;
  log: LogOptions;
  http: HttpOptions;
  consumers: ConsumerOptions[];
  topics: string[];
  outbox: OutboxOptions | undefined;
  shutdownTimeoutMs: number;
}
