import type { Host, HostState } from '../flow/host.js';

const MAX_HOSTS = 50;
const WORST_FIRST: readonly HostState[] = ['backing off', 'silent', 'slow', 'new', 'prompt'];

/** What one worker knows of an origin. */
export interface HostStatus {
  origin: string;
  /** `failing`: it is not down, but its last try failed. */
  state: HostState | 'failing';
  running: number;
  /** As far as this worker has seen: it cannot know what others, or an earlier run, did. */
  set_aside: number;
  /** A moving average; null until the first answer. */
  latency_ms: number | null;
  failures_in_a_row: number;
  /** Null once the host has answered well again. */
  last_failure: string | null;
}

export function worstHosts(hosts: Iterable<Readonly<Host>>): HostStatus[] {
  return [...hosts]
    .sort(
      (a, b) =>
        Number(b.isDown) - Number(a.isDown) ||
        b.failedTries - a.failedTries ||
        WORST_FIRST.indexOf(a.state) - WORST_FIRST.indexOf(b.state) ||
        b.lastUsedAt - a.lastUsedAt,
    )
    .slice(0, MAX_HOSTS)
    .map(statusOf);
}

function statusOf(host: Readonly<Host>): HostStatus {
  const { held, latencyMs, failedTries, lastTryFailure } = host;
  return {
    origin: host.origin,
    state: host.isAnswering && failedTries > 0 ? 'failing' : host.state,
    running: host.running,
    set_aside: host.isDown || held > 0 ? Math.max(held, host.setAside) : 0,
    latency_ms: latencyMs === undefined ? null : Math.round(latencyMs),
    failures_in_a_row: failedTries,
    last_failure: lastTryFailure ?? null,
  };
}
