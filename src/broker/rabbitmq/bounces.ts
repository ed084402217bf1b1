import { createHash } from 'node:crypto';
import type { Message as AmqpMessage } from 'amqplib';
import type { Outgoing } from '../broker.js';
import { HEADER, TRANSIT_VERSION } from './headers.js';

const MAX_REMEMBERED = 10_000;

/** Recognises what this process has rejected, in case the queue's dead-letter exchange leads back. */
export class Rejections {
  private readonly counts = new Map<string, number>();

  remember(body: Buffer): void {
    const key = fingerprint(body);
    this.counts.set(key, (this.counts.get(key) ?? 0) + 1);
    const [oldest = key] = this.counts.keys();
    if (this.counts.size > MAX_REMEMBERED) this.counts.delete(oldest);
  }

  /** True once for each time that it was remembered. */
  recall(body: Buffer): boolean {
    const key = fingerprint(body);
    const count = this.counts.get(key) ?? 0;
    if (count > 1) this.counts.set(key, count - 1);
    else this.counts.delete(key);
    return count > 0;
  }
}

function fingerprint(body: Buffer): string {
  return createHash('sha256').update(body).digest('base64');
}

export function wasRejectedFrom(queue: string, { properties }: AmqpMessage): boolean {
  const deaths: unknown = properties.headers?.['x-death'];
  return (
    Array.isArray(deaths) &&
    deaths.some((death: { queue?: unknown; reason?: unknown } | null) => {
      return death?.queue === queue && death.reason === 'rejected';
    })
  );
}

export function isMarkedBounced({ properties }: AmqpMessage): boolean {
  return properties.headers?.[HEADER.bounced] === true;
}

/** Retries lose `x-death`, so this mark is what keeps their last try from being rejected again. */
export function markBounced(successor: Outgoing): Outgoing {
  if (successor.bestEffort || !('queue' in successor.to || successor.delayMs)) return successor;
  const mark = { [HEADER.version]: TRANSIT_VERSION, [HEADER.bounced]: true };
  return { ...successor, headers: { ...successor.headers, ...mark } };
}
