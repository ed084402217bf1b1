import { randomUUID } from 'node:crypto';
import type { Broker, Listener } from '../broker/broker.js';
import { formatDuration } from '../job/duration.js';
import type { PreparedJob } from './enqueue.js';

/** The job is stored and goes on. Only the wait for its reply has ended. */
export class ReplyTimeoutError extends Error {
  override readonly name = 'ReplyTimeoutError';

  constructor(
    readonly jobId: string,
    when: string,
  ) {
    super(`job ${jobId} is stored, but did not end ${when}`);
  }
}

const CLOSED = new Error('closed');

/** A timer set for longer would fire at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** Stores jobs and awaits their replies, on one private queue that the first request opens. */
export class Replies {
  private readonly waiting = new Map<string, (reply: Buffer | Error) => void>();
  private listener: Promise<Listener> | undefined;
  private closed = false;

  constructor(private readonly broker: Broker) {}

  /**
   * The reply's JSON: a result, or `{ job_id, tries, error }`. The timeout starts once the job is
   * stored, so a `ReplyTimeoutError` always means that it is.
   */
  async request(job: PreparedJob, timeoutMs: number, signal?: AbortSignal): Promise<Buffer> {
    const { queue: replyTo } = await this.listen();
    this.checkOpen();
    signal?.throwIfAborted();

    const correlationId = randomUUID();
    const ended = new Promise<Buffer | Error>((end) => this.waiting.set(correlationId, end));
    const end = this.waiting.get(correlationId)!;
    const abort = (): void => end(signal?.reason as Error);
    signal?.addEventListener('abort', abort);
    let timer: NodeJS.Timeout | undefined;
    try {
      const properties = { ...job.message.properties, replyTo, correlationId };
      await this.broker.publish([{ ...job.message, properties }]);
      const timeOut = (): void =>
        end(new ReplyTimeoutError(job.id, `within ${formatDuration(timeoutMs)}`));
      timer = setTimeout(timeOut, Math.min(timeoutMs, MAX_TIMER_MS));
      const reply = await ended;
      if (reply === CLOSED) throw new ReplyTimeoutError(job.id, 'before QueuePro was closed');
      if (!Buffer.isBuffer(reply)) throw reply;
      return reply;
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener('abort', abort);
      this.waiting.delete(correlationId);
    }
  }

  /** Fails the requests that are waiting. Their jobs go on. */
  async close(): Promise<void> {
    this.closed = true;
    for (const end of this.waiting.values()) end(CLOSED);
    const listener = await this.listener?.catch(() => undefined);
    this.listener = undefined;
    await listener?.close();
  }

  private listen(): Promise<Listener> {
    this.checkOpen();
    return (this.listener ??= this.broker
      .listen(({ body, properties }) => this.waiting.get(properties.correlationId ?? '')?.(body))
      .catch((error: unknown) => {
        this.listener = undefined;
        throw error;
      }));
  }

  private checkOpen(): void {
    if (this.closed) throw new Error('QueuePro is closed; the job was not stored');
  }
}
