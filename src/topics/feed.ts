import type { Message } from '../broker/broker.js';
import { Batch, type Echo } from './batch.js';
import { encodeFrame } from './frames.js';
import { MAX_BACKLOG_BYTES, MAX_MESSAGE_BYTES } from './limits.js';
import type { Turns } from './turns.js';

const BATCH_BYTES = 64 * 1024;
/** Counted beside each body, so that the limits also bound the number of tiny messages. */
const OVERHEAD_BYTES = 256;

export interface Subscriber {
  readonly clientId: string;
  echo: Echo;
  write(frames: Buffer): void;
}

/** Messages that wait together, or news of some that will not come. */
type Waiting = { messages: Message[]; bytes: number } | { notice: string };

/** Fans one topic out. The further it is behind, the larger its writes and the less each costs. */
export class Feed {
  readonly subscribers = new Set<Subscriber>();
  private backlog: Waiting[] = [];
  private backlogBytes = 0;
  private sending = false;

  constructor(
    private readonly topic: string,
    private readonly turns: Turns,
  ) {}

  hear(message: Message): void {
    if (this.backlogBytes > MAX_BACKLOG_BYTES) {
      const notice = `Messages on ${this.topic} were dropped: they came faster than they could be sent`;
      this.backlog = [{ notice }];
      this.backlogBytes = 0;
    }
    this.enqueue(message);
    if (!this.sending) this.turns.add(this.send());
    this.sending = true;
  }

  private enqueue(message: Message): void {
    const { length } = message.body;
    if (length > MAX_MESSAGE_BYTES) {
      const notice = `A message on ${this.topic} was dropped: it has ${length} bytes, and the limit is ${MAX_MESSAGE_BYTES}`;
      this.backlog.push({ notice });
      return;
    }
    const bytes = length + OVERHEAD_BYTES;
    const last = this.backlog.at(-1);
    if (last && 'messages' in last && last.bytes + bytes <= BATCH_BYTES) {
      last.messages.push(message);
      last.bytes += bytes;
    } else {
      this.backlog.push({ messages: [message], bytes });
    }
    this.backlogBytes += bytes;
  }

  private *send(): Generator<void> {
    for (let next; (next = this.backlog.shift());) {
      if ('bytes' in next) this.backlogBytes -= next.bytes;
      const bytesFor = this.serialise(next);
      // A copy, or one that leaves and comes back meanwhile would get these messages twice.
      for (const subscriber of [...this.subscribers]) {
        if (this.subscribers.has(subscriber)) subscriber.write(bytesFor(subscriber));
        yield;
      }
      yield;
    }
    this.sending = false;
  }

  private serialise(waiting: Waiting): (subscriber: Subscriber) => Buffer {
    if ('notice' in waiting) {
      const frame = encodeFrame({ type: 'error', message: waiting.notice });
      return () => frame;
    }
    const batch = new Batch(this.topic, waiting.messages);
    return ({ clientId, echo }) => batch.bytesFor(clientId, echo);
  }
}
