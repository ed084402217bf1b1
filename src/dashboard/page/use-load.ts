import { useEffect, useState } from 'preact/hooks';

export const POLL_MS = 1000;
/** A worker that hangs must not pass for one with nothing new to say. */
const POLL_TIMEOUT_MS = 15_000;

export interface Loaded<T> {
  /** The latest answer. It stays while the next one loads or fails. */
  readonly value?: T;
  readonly error?: Error;
}

/** Loads whenever `inputs` change, and again `everyMs` after each answer while the tab is seen. */
export function useLoad<T>(
  load: (signal: AbortSignal) => Promise<T>,
  inputs: readonly unknown[],
  everyMs?: number,
): Loaded<T> {
  const [loaded, setLoaded] = useState<Loaded<T>>({});
  useEffect(() => {
    const outdated = new AbortController();
    const { signal } = outdated;
    const run = async (): Promise<void> => {
      const timeouts = everyMs === undefined ? [] : [AbortSignal.timeout(POLL_TIMEOUT_MS)];
      const answer = await load(AbortSignal.any([signal, ...timeouts])).then(
        (value) => ({ value, error: undefined }),
        (error: Error) => ({ error }),
      );
      if (signal.aborted) return;
      setLoaded((before) => ({ ...before, ...answer }));
      if (everyMs !== undefined) setTimeout(runWhenSeen, everyMs);
    };
    const runWhenSeen = (): void => {
      if (signal.aborted) return;
      if (document.hidden) setTimeout(runWhenSeen, everyMs);
      else void run();
    };
    void run();
    return () => outdated.abort();
  }, [...inputs, everyMs]);
  return loaded;
}
