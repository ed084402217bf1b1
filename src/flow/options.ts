export interface HostLimits {
  concurrency?: number;
  /** The least time between the starts of two calls: 100 for a rate of `10/s`. */
  gapMs?: number;
}

export interface FlowOptions {
  concurrency: number;
  /** How long a job may be set aside before it becomes a dead letter. */
  maxWaitMs: number;
  /** By origin, as `URL.origin` spells it. */
  hosts: Map<string, HostLimits>;
}
