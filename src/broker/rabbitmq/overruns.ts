import { createHash } from 'node:crypto';
import { inspect } from 'node:util';
import type { Message } from '../broker.js';

const IN_FULL = { depth: 100, maxArrayLength: null, maxStringLength: null, sorted: true };

/**
 * Work that was still running when RabbitMQ's `consumer_timeout` took its message back. A fresh
 * start would run out of time again, for ever, so the redelivery waits for that work instead.
 */
export class Overruns {
  private readonly byMessage = new Map<string, Promise<boolean>[]>();

  /** `stored` resolves to whether all the successors of `message` were stored. */
  add(message: Message, stored: Promise<boolean>, startedAt: number): void {
    const key = fingerprint(message);
    this.byMessage.set(key, [...(this.byMessage.get(key) ?? []), stored]);
    void stored.then(() => {
      // If the redelivery went to another worker, it comes back when it times out there too.
      setTimeout(() => this.remove(key, stored), 2 * (performance.now() - startedAt)).unref();
    });
  }

  /** Each piece of work stands in for one redelivery only, since two jobs may look alike. */
  claim(message: Message): Promise<boolean> | undefined {
    if (this.byMessage.size === 0) return undefined;
    const key = fingerprint(message);
    const stored = this.byMessage.get(key)?.[0];
    this.remove(key, stored);
    return stored;
  }

  private remove(key: string, stored: Promise<boolean> | undefined): void {
    const others = this.byMessage.get(key)?.filter((each) => each !== stored);
    if (others?.length) this.byMessage.set(key, others);
    else this.byMessage.delete(key);
  }
}

function fingerprint({ body, headers, properties }: Message): string {
  const envelope = inspect([headers, properties], IN_FULL);
  return createHash('sha256').update(envelope).update(body).digest('base64');
}
