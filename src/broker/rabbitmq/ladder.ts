/** Powers of four, from 16 ms to 12 days. Messages expire in order, so a queue holds one TTL. */
export const LADDER_MS = Array.from({ length: 14 }, (_, rung) => 16 * 4 ** rung);

const TOP_RUNG_MS = Math.max(...LADDER_MS);
const MAX_ROUNDING_MS = 250;

export interface Hop {
  waitMs: number;
  /** The whole delay is served when this hop ends. */
  last: boolean;
}

/** The usual delays that can have a wait queue of their own. */
export function ownWaitsMs(usualDelaysMs: readonly number[] = []): number[] {
  return usualDelaysMs.map(Math.ceil).filter((ms) => ms > 0 && ms <= TOP_RUNG_MS);
}

export function nextHop(remainingMs: number, usualMs: readonly number[]): Hop {
  if (usualMs.includes(remainingMs)) return { waitMs: remainingMs, last: true };
  const above = LADDER_MS.find((ms) => ms >= remainingMs) ?? Infinity;
  if (above - remainingMs <= MAX_ROUNDING_MS) return { waitMs: above, last: true };
  return { waitMs: Math.max(...LADDER_MS.filter((ms) => ms < remainingMs)), last: false };
}
