import { setTimeout as sleep } from 'node:timers/promises';
import type { Broker } from '../broker/broker.js';
import type { Settings } from '../config/settings.js';
import type { BaseConsumer } from '../consumer/base-consumer.js';
import { ConsumerEvents } from '../consumer/events.js';
import type { ConsumerOptions } from '../consumer/options.js';
import { Solitude } from '../consumer/solitude.js';
import { wire } from '../consumer/wire.js';
import { Worker } from '../consumer/worker.js';
import { formatOf } from '../formats/format-of.js';
import { HttpClient } from '../http/http-client.js';
import { formatDuration } from '../job/duration.js';
import type { Log } from '../log.js';
import { describeSchedule } from '../retry/schedule.js';
import { logEvents } from '../telemetry/log-events.js';
import { withTracing } from '../telemetry/tracing.js';
import { connectBroker } from './connect-broker.js';

/** Something that runs beside the workers and is closed after they have drained. */
interface Closable {
  close(): Promise<void>;
}

/** The running parts of one QueuePro process, and the order in which they start and stop. */
export class Engine {
  readonly events = new ConsumerEvents();
  readonly workers: Worker[] = [];
  private readonly http: HttpClient;
  private readonly services: Closable[] = [];
  private draining: Promise<boolean> | undefined;
  private closing: Promise<void> | undefined;

  private constructor(
    readonly settings: Settings,
    readonly broker: Broker,
    readonly log: Log,
  ) {
    this.http = new HttpClient(settings.http);
    logEvents(this.events, log);
  }

  /** Ready to enqueue. Nothing is consumed until `start`. */
  static async open(settings: Settings, log: Log): Promise<Engine> {
    return new Engine(settings, await connectBroker(settings, log), log);
  }

  addWorker(options: ConsumerOptions, consumer: BaseConsumer): void {
    const parts = wire(consumer, options, formatOf(options), this.http);
    const caller = withTracing(parts.caller, options.name);
    this.workers.push(
      new Worker({ ...parts, caller, events: this.events, now: Date.now }, this.broker),
    );
  }

  /** `serve` opens the HTTP API on `server.port`. */
  async start({ serve }: { serve: boolean }): Promise<void> {
    if (serve) {
      const { startApi } = await import('../api/start-api.js');
      const api = await startApi(this);
      this.http.denyOwnPort(api.port);
      this.services.push(api);
    }
    const { outbox, consumers, topics } = this.settings;
    if (outbox) {
      const { startRelay } = await import('../outbox/relay.js');
      this.services.push(
        startRelay(outbox, { broker: this.broker, consumers, topics, log: this.log }),
      );
    }
    const solitude = new Solitude();
    for (const worker of this.workers) {
      const { name, apiQueue, retry } = worker.options;
      const source = `${apiQueue} on ${this.broker.description}`;
      this.log.info({ consumer: name }, `Taking jobs from ${source}: ${describeSchedule(retry)}`);
      worker.start(solitude);
    }
  }

  /** Lets running calls finish. False if `shutdown_timeout` passed first. */
  drain(): Promise<boolean> {
    return (this.draining ??= this.stopWorkers());
  }

  close(): Promise<void> {
    return (this.closing ??= this.closeAll());
  }

  private async stopWorkers(): Promise<boolean> {
    const { shutdownTimeoutMs } = this.settings;
    const drained = await Promise.race([
      Promise.all(this.workers.map((worker) => worker.stop())).then(() => true),
      sleep(shutdownTimeoutMs, false, { ref: false }),
    ]);
    if (!drained) {
      const timeout = formatDuration(shutdownTimeoutMs);
      this.log.warn(
        {},
        `Still busy after shutdown_timeout (${timeout}); unfinished jobs go back to their queues`,
      );
    }
    return drained;
  }

  private async closeAll(): Promise<void> {
    await this.drain();
    await Promise.all(this.services.map((service) => service.close()));
    // The broker first: a call that is cut short must not be stored as a failed try.
    await this.broker.close();
    await this.http.close();
  }
}
