import { setTimeout as sleep } from 'node:timers/promises';

/** How long a caller waits for a broker that is down or silent. */
export const PATIENCE_MS = 5_000;
export const RETRY_PAUSE_MS = 1_000;
/** How often bindings are made again. Nothing tells a client that one has gone. */
export const REBIND_INTERVAL_MS = 5_000;

export const ignore = (): undefined => undefined;

/** Ends early, without an error, when `signal` aborts. */
export function pause(ms: number, signal: AbortSignal): Promise<void> {
  return sleep(ms, undefined, { signal }).catch(ignore);
}

/** Short at first, since most faults are mended by declaring again. */
export function pauseAfterMs(failures: number): number {
  return Math.min(25 * 2 ** failures, RETRY_PAUSE_MS);
}
