import type { FlowOptions } from '../flow/options.js';
import type { CallerOptions } from '../http/options.js';
import type { JobRules } from '../job/job.js';
import type { RetryOptions, SuccessOptions } from '../retry/options.js';

export type FormatOptions = { name: 'job' } | { name: 'obp' | 'backpack'; forwardTo: string };

export interface ConsumerOptions {
  name: string;
  apiQueue: string;
  successQueue: string;
  exchange: string;
  routingKey: string;
  successRoutingKey: string;
  /** Undefined leaves it to the host: `queuepro start` consumes, an app only with a subclass. */
  consume: boolean | undefined;
  /** How long an unread result stays; a number is milliseconds. */
  successRetention: 'auto' | 'forever' | 'none' | number;
  format: FormatOptions;
  rules: JobRules;
  caller: CallerOptions;
  success: SuccessOptions;
  retry: RetryOptions;
  flow: FlowOptions;
}
