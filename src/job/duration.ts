const UNIT_MS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 } as const;

const DURATION = /^\s*(\d{1,15}(?:\.\d{1,6})?) ?(ms|s|m|h|d)\s*$/;

/** Milliseconds for text such as `30s`. A bare number is ambiguous, so it gives undefined. */
export function parseDuration(text: unknown): number | undefined {
  const match = typeof text === 'string' ? DURATION.exec(text) : null;
  if (!match) return undefined;
  return Math.round(Number(match[1]) * UNIT_MS[match[2] as keyof typeof UNIT_MS]);
}

/** The largest unit that the duration fills, to one decimal: `2m`, `1.5s`, `250ms`. */
export function formatDuration(ms: number): string {
  const [unit, size] = Object.entries(UNIT_MS).find(([, unitMs]) => ms >= unitMs) ?? ['ms', 1];
  return `${Math.round((ms / size) * 10) / 10}${unit}`;
}
