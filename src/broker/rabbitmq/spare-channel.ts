import type { Channel } from 'amqplib';
import { closeChannel, type Link } from './link.js';
import { ignore } from './timing.js';

/** For commands that may be refused. A refusal closes the channel, so they run one at a time. */
export class SpareChannel {
  private channel: Channel | undefined;
  private opening: Promise<Channel> | undefined;
  private last: Promise<unknown> = Promise.resolve();

  constructor(private readonly link: () => Link) {}

  async run<T>(command: (channel: Channel) => Promise<T>): Promise<T> {
    // Outside the line, so that while the broker is down the waits do not add up.
    await this.open();
    const result = this.last.then(() => this.open()).then(command);
    this.last = result.catch(ignore);
    return result;
  }

  async close(): Promise<void> {
    if (this.channel) await closeChannel(this.channel);
  }

  private async open(): Promise<Channel> {
    return (
      this.channel ??
      (this.opening ??= this.link()
        .channel()
        .then((channel) => (this.channel = channel.once('close', () => (this.channel = undefined))))
        .finally(() => (this.opening = undefined)))
    );
  }
}
