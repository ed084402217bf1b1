import { setTimeout as sleep } from 'node:timers/promises';

/** Time for finished work to be stored and acknowledged, so that the next crash is not laid to it. */
const FLUSH_MS = 250;

/** Lets one piece of work run while nothing else in the process does. */
export class Solitude {
  private running = 0;
  private onIdle: (() => void) | undefined;
  private reserved: Promise<unknown> | undefined;

  async together<T>(work: () => Promise<T>): Promise<T> {
    while (this.reserved) await this.reserved;
    this.running++;
    try {
      return await work();
    } finally {
      if (--this.running === 0) this.onIdle?.();
    }
  }

  async alone<T>(work: () => Promise<T>): Promise<T> {
    while (this.reserved) await this.reserved;
    const idle = this.running > 0 && new Promise<void>((resolve) => (this.onIdle = resolve));
    const outcome = Promise.resolve(idle)
      .then(() => sleep(FLUSH_MS))
      .then(work);
    this.reserved = Promise.allSettled([outcome])
      .then(() => sleep(FLUSH_MS))
      .then(() => (this.reserved = undefined));
    return outcome;
  }
}
