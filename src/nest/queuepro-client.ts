import type { OnApplicationShutdown } from '@nestjs/common';
import { ClientProxy, type ReadPacket, type WritePacket } from '@nestjs/microservices';
import { defer, Observable } from 'rxjs';
import type { Broker } from '../broker/broker.js';
import { consumerNamed, enqueue, type PreparedJob, prepareJob } from '../client/enqueue.js';
import { readReply } from '../client/read-reply.js';
import { Replies } from '../client/replies.js';
import { activeTraceHeaders } from '../client/trace-headers.js';
import { loadAppSettings } from '../config/load.js';
import type { Settings } from '../config/settings.js';
import type { JobSource } from '../consumer/format.js';
import type { ConsumerOptions } from '../consumer/options.js';
import { topologyOf } from '../consumer/queues.js';
import { errorMessage } from '../error-message.js';
import { formatOf } from '../formats/format-of.js';
import { parseDuration } from '../job/duration.js';
import { type Duration, InvalidJobError, type JobResult } from '../job/job.js';
import { JsonDocument, jsonObject } from '../job/json-document.js';
import type { Log } from '../log.js';
import { connectBroker } from './connect-broker.js';
import type { Engine } from './engine.js';
import type { QueueProOptions } from './module-options.js';
import { nestLog } from './nest-log.js';

export interface QueueProClientOptions extends Pick<QueueProOptions, 'config' | 'file' | 'log'> {
  /** @internal `QueueProModule`'s, whose settings and connection the client then shares. */
  engine?: Engine;
}

interface Connection {
  readonly broker: Broker;
  readonly replies: Replies;
}

/** Hands jobs to consumers, by name: `emit` enqueues, `send` awaits the result. */
export class QueueProClient extends ClientProxy implements OnApplicationShutdown {
  private readonly log: Log;
  private readonly settings: Settings;
  private readonly unfinishedEmits = new Set<Promise<unknown>>();
  private connecting: Promise<Connection> | undefined;
  private broker: Broker | undefined;

  constructor(private readonly options: QueueProClientOptions = {}) {
    super();
    const { engine, log } = options;
    this.settings = engine?.settings ?? loadAppSettings(options, []);
    this.log = engine?.log ?? log ?? nestLog(this.settings.log.level);
    this.broker = engine?.broker;
  }

  /** Checks and stores the job, subscribed to or not, and yields its id once it is stored. */
  override emit<Id = string, Job = JobSource>(consumer: string, job: Job): Observable<Id> {
    return this.started(this.dispatchEvent<Id>(this.createPacket(consumer, job)));
  }

  /** As `emit`, in one round trip. If any job is invalid, none is stored. */
  emitAll(consumer: string, jobs: readonly JobSource[]): Observable<string[]> {
    return this.started(this.store(jobs.map((job) => this.createPacket(consumer, job))));
  }

  /** Stores the job when subscribed to. Errors with `JobGivenUpError` or `ReplyTimeoutError`. */
  override send<Result = JobResult, Job = JobSource>(
    consumer: string,
    job: Job,
    { timeout }: { /** `1m` by default. */ timeout?: Duration } = {},
  ): Observable<Result> {
    return new Observable((observer) =>
      this.publish(this.createPacket(consumer, job), this.createObserver(observer), timeout),
    );
  }

  /** Optional: the first job connects too. */
  async connect(): Promise<void> {
    await this.connection();
  }

  /** Waits for emitted jobs to be stored, and fails the `send`s that still wait. */
  async close(): Promise<void> {
    await Promise.allSettled(this.unfinishedEmits);
    const connecting = this.connecting;
    this.connecting = undefined;
    const connection = await connecting?.catch(() => undefined);
    await connection?.replies.close();
    if (!this.options.engine) await connection?.broker.close();
  }

  onApplicationShutdown(): Promise<void> {
    return this.close();
  }

  unwrap<T = Broker>(): T {
    if (!this.broker) throw new Error('QueueProClient has no broker yet; await connect() first');
    return this.broker as T;
  }

  protected async dispatchEvent<T>(packet: ReadPacket): Promise<T> {
    const [id] = await this.store([packet]);
    return id as T;
  }

  protected publish(
    packet: ReadPacket,
    respond: (packet: WritePacket) => void,
    timeout: Duration = '1m',
  ): () => void {
    const unsubscribed = new AbortController();
    this.request(packet, timeout, unsubscribed.signal).then(
      (response) => respond({ response, isDisposed: true }),
      (err: unknown) => respond({ err, isDisposed: true }),
    );
    return () => unsubscribed.abort();
  }

  private async request(
    packet: ReadPacket,
    timeout: Duration,
    signal: AbortSignal,
  ): Promise<unknown> {
    const timeoutMs = parseDuration(timeout);
    if (!timeoutMs) {
      throw new TypeError(
        `timeout must be a duration such as "30s", got ${JSON.stringify(timeout)}`,
      );
    }
    const job = this.prepare(packet);
    const { replies } = await this.connection();
    return readReply(await replies.request(job, timeoutMs, signal));
  }

  private async store(packets: ReadPacket[]): Promise<string[]> {
    const jobs = packets.map((packet, index) => {
      try {
        return this.prepare(packet);
      } catch (error) {
        if (packets.length === 1 || !(error instanceof InvalidJobError)) throw error;
        throw new InvalidJobError(`jobs[${index}]: ${error.message}`);
      }
    });
    return enqueue((await this.connection()).broker, jobs);
  }

  private prepare({ pattern, data, metadata }: ReadPacket): PreparedJob {
    const document = JsonDocument.parse(Buffer.isBuffer(data) ? data : jsonObject(data as object));
    const headers = { ...activeTraceHeaders(), ...metadata };
    return prepareJob(this.consumer(String(pattern)), document, headers);
  }

  /** On its own, a client may not have the workers' file: any other name gets the defaults. */
  private consumer(name: string): ConsumerOptions {
    const { consumers } = this.settings;
    if (!this.options.engine && !consumers.some((each) => each.name === name)) {
      const added = consumerNamed(loadAppSettings(this.options, [name]).consumers, name);
      consumers.push(added);
      const declare = ({ broker }: Connection): void =>
        broker.declare(formatOf(added).adapt(topologyOf(added)));
      this.connecting?.then(declare, () => undefined);
    }
    return consumerNamed(consumers, name);
  }

  /** A failure that nobody has subscribed to is logged, or the job would vanish unnoticed. */
  private started<T>(storing: Promise<T>): Observable<T> {
    let isWatched = false;
    const finished = storing
      .catch((error: unknown) => {
        if (!isWatched) this.log.error({}, `An emitted job was not stored: ${errorMessage(error)}`);
      })
      .finally(() => this.unfinishedEmits.delete(finished));
    this.unfinishedEmits.add(finished);
    return defer(() => {
      isWatched = true;
      return storing;
    });
  }

  private connection(): Promise<Connection> {
    return (this.connecting ??= this.open().catch((error: unknown) => {
      this.connecting = undefined;
      throw error;
    }));
  }

  private async open(): Promise<Connection> {
    const broker = this.options.engine?.broker ?? (await connectBroker(this.settings, this.log));
    this.broker = broker;
    return { broker, replies: new Replies(broker) };
  }
}
