export function msSince(startedAtMs: number): number {
  return Math.floor(performance.now() - startedAtMs);
}
