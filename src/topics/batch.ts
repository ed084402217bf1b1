import type { Message } from '../broker/broker.js';
import { dataOf, encodeFrame } from './frames.js';
import { CLIENT_HEADER } from './message.js';

/** What a subscriber gets of its own messages: the usual frame, none, or one marked `local`. */
export type Echo = 'send' | 'skip' | 'mark';

/** Consecutive messages of a topic, serialised once and written to each subscriber in one piece. */
export class Batch {
  private readonly entries: { data: unknown; author: unknown; frame: Buffer }[];
  private readonly authors: Set<unknown>;
  private readonly bytes: Buffer;

  constructor(
    private readonly topic: string,
    messages: readonly Message[],
  ) {
    this.entries = messages.map((message) => {
      const data = dataOf(message);
      const frame = encodeFrame({ type: 'message', topic, data });
      return { data, author: message.headers[CLIENT_HEADER], frame };
    });
    this.authors = new Set(this.entries.map(({ author }) => author));
    this.bytes = Buffer.concat(this.entries.map(({ frame }) => frame));
  }

  bytesFor(clientId: string, echo: Echo): Buffer {
    if (echo === 'send' || !this.authors.has(clientId)) return this.bytes;
    const { topic } = this;
    const frames = this.entries.flatMap(({ data, author, frame }) => {
      if (author !== clientId) return frame;
      return echo === 'mark' ? encodeFrame({ type: 'message', topic, data, local: true }) : [];
    });
    return Buffer.concat(frames);
  }
}
