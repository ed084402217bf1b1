import type { Channel } from 'amqplib';
import { errorMessage } from '../../error-message.js';
import { BrokerUnavailableError, type Address } from '../broker.js';
import type { Context } from './context.js';
import { NOT_FOUND, replyCode } from './failures.js';
import { closeChannel } from './link.js';
import { ignore, pause, pauseAfterMs } from './timing.js';

/** A consumer that comes back on a new channel whenever it loses its channel or is cancelled. */
export abstract class StandingConsumer {
  active = false;

  protected stopped = false;
  private interrupt: (cause?: unknown) => void = ignore;
  private lastCause: string | undefined;

  constructor(
    protected readonly context: Context,
    readonly queue: string,
    /** What must be declared first. */
    private readonly needs: Address,
  ) {}

  /** Starts consuming. `lost` is to be called if the broker cancels the consumer. */
  protected abstract attach(channel: Channel, lost: (cause: unknown) => void): Promise<void>;

  /** The channel is no longer consumed from, though it may still be open. */
  protected detach(channel: Channel): void {
    void closeChannel(channel);
  }

  protected async run(): Promise<void> {
    const { topologies, closed } = this.context;
    for (let failures = 0; !this.stopped && !closed.aborted; failures++) {
      try {
        await topologies.ensure(this.needs);
        const cause = await this.consumeUntilLost();
        failures = 0;
        if (cause) this.report(cause);
      } catch (error) {
        if (replyCode(error) === NOT_FOUND) topologies.doubt(this.needs);
        if (failures > 1) this.report(error);
      }
      if (!this.stopped) await pause(pauseAfterMs(failures), closed);
    }
  }

  protected halt(): void {
    this.stopped = true;
    this.active = false;
    this.interrupt();
  }

  private async consumeUntilLost(): Promise<unknown> {
    const channel = await this.context.link.channel();
    try {
      if (this.stopped) return undefined;
      const lost = new Promise((resolve) => {
        this.interrupt = resolve;
        channel.once('error', resolve).once('close', resolve);
      });
      await this.attach(channel, this.interrupt);
      this.active = !this.stopped;
      this.lastCause = undefined;
      return await lost;
    } finally {
      this.active = false;
      this.detach(channel);
    }
  }

  private report(error: unknown): void {
    const cause = errorMessage(error);
    if (this.stopped || error instanceof BrokerUnavailableError || cause === this.lastCause) return;
    this.lastCause = cause;
    this.context.log.warn(
      { queue: this.queue, cause },
      'RabbitMQ stopped delivering; asking again',
    );
  }
}

export const CANCELLED = 'the broker cancelled the consumer, as it does when a queue is deleted';
