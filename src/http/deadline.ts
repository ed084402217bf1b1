/** What `work` gives, or what `late` gives once `waitMs` has passed. */
export function within<T>(waitMs: number, work: Promise<T>, late: () => T): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => resolve(late()), Math.max(0, waitMs));
    void work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

export function msSince(startedAtMs: number): number {
  return Math.floor(performance.now() - startedAtMs);
}
