import { setTimeout as sleep } from 'node:timers/promises';
import type { DiscoveryService, ModulesContainer } from '@nestjs/core';
import {
  BaseRpcContext,
  type CustomTransportStrategy,
  type MessageHandler,
  Server,
} from '@nestjs/microservices';
import { lastValueFrom } from 'rxjs';
import type { Broker, Message, Settlement, Subscription } from '../broker/broker.js';
import { loadAppSettings } from '../config/load.js';
import { BaseConsumer } from '../consumer/base-consumer.js';
import type { EventMap } from '../consumer/events.js';
import { errorMessage } from '../error-message.js';
import { JsonDocument } from '../job/json-document.js';
import { subclassBeside } from './consumer.decorator.js';
import { Engine } from './engine.js';
import type { QueueProOptions } from './module-options.js';
import { nestLog } from './nest-log.js';
import { subclassNames } from './subclasses.js';

export type QueueProEvents = { [Name in keyof EventMap]: (...event: EventMap[Name]) => unknown };

/** The `@Ctx()` of a results handler. */
export class ResultContext extends BaseRpcContext<[message: Message, pattern: string]> {
  /** The result's own bytes, with every digit, and its headers. */
  getMessage(): Message {
    return this.args[0];
  }

  getPattern(): string {
    return this.args[1];
  }
}

const TRANSPORT = Symbol('QueuePro');
const RESULTS_PATTERN = /^(.+)\.results$/;

/**
 * QueuePro as a Nest transport. It feeds each `@EventPattern('<consumer>.results')` handler from
 * that consumer's success queue, and runs the consumers of its own configuration, if it has one.
 */
export class QueueProServer extends Server<QueueProEvents> implements CustomTransportStrategy {
  override transportId = TRANSPORT;
  private readonly listeners: ((engine: Engine) => void)[] = [];
  private readonly subscriptions: Subscription[] = [];
  private module: { engine: Engine; consumers: string[] } | undefined;
  private own: Engine | undefined;
  private closing: Promise<void> | undefined;

  constructor(private readonly options: Omit<QueueProOptions, 'standalone'> = {}) {
    super();
  }

  /** @internal The app has a `QueueProModule`, which runs `consumers` itself. */
  join(engine: Engine, consumers: string[]): void {
    if (this.module) return;
    this.module = { engine, consumers };
    for (const attach of this.listeners) attach(engine);
  }

  async listen(callback: (error?: unknown) => void): Promise<void> {
    try {
      const { config, file } = this.options;
      if (!this.module || config || file) await this.runOwnConsumers();
      for (const [pattern, handler] of this.getHandlers()) this.feed(pattern, handler);
    } catch (error) {
      await this.close();
      return callback(error);
    }
    callback();
  }

  /** Lets running handlers and calls finish, within `shutdown_timeout`. */
  close(): Promise<void> {
    return (this.closing ??= this.stop());
  }

  /** A listener that throws or rejects is logged, and changes nothing for the job. */
  on<Name extends keyof QueueProEvents>(name: Name, listener: QueueProEvents[Name]): void {
    const call = async (event: unknown): Promise<unknown> => await listener(event as never);
    const attach = ({ events, log }: Engine): void => {
      events.on<keyof EventMap>(name, (event: unknown) => {
        call(event).catch((error: unknown) =>
          log.error({}, `A listener for "${name}" failed: ${errorMessage(error)}`),
        );
      });
    };
    this.listeners.push(attach);
    this.engines.forEach(attach);
  }

  unwrap<T = Broker>(): T {
    const [engine] = this.engines;
    if (!engine) throw new Error('QueueProServer has no broker yet; await listen() first');
    return engine.broker as T;
  }

  private get engines(): Engine[] {
    return [this.own, this.module?.engine].filter((engine) => engine !== undefined);
  }

  private async runOwnConsumers(): Promise<void> {
    const { options, module } = this;
    const subclass = subclassBeside(this);
    if (subclass && !module) {
      throw new Error(
        `${subclass.name} would not run: add QueueProModule.forRoot() to the app's imports, with the same configuration as QueueProServer`,
      );
    }
    const settings = loadAppSettings(options, []);
    if (module?.engine.settings.outbox) settings.outbox = undefined;
    const engine = await Engine.open(settings, options.log ?? nestLog(settings.log.level));
    this.own = engine;
    for (const attach of this.listeners) attach(engine);
    for (const consumer of settings.consumers) {
      if (consumer.consume === false || module?.consumers.includes(consumer.name)) continue;
      engine.addWorker(consumer, new BaseConsumer());
    }
    await engine.start({ serve: options.serve ?? false });
  }

  private feed(pattern: string, handler: MessageHandler): void {
    const name = RESULTS_PATTERN.exec(pattern)?.[1];
    if (name === undefined || !handler.isEventHandler) return;
    for (const { settings, broker } of this.engines) {
      const consumer = settings.consumers.find((each) => each.name === name);
      if (!consumer) continue;
      if (consumer.successRetention === 'none') {
        throw new Error(
          `@EventPattern('${pattern}') would hear nothing: ${name}-consumer has success_retention: none`,
        );
      }
      const handle = (message: Message): Promise<Settlement> =>
        this.handleResult(handler, new ResultContext([message, pattern]));
      this.subscriptions.push(
        broker.consume(consumer.successQueue, consumer.flow.concurrency, handle),
      );
      return;
    }
    // Not an error: Nest offers every handler to every transport of the app.
    this.engines[0]?.log.warn(
      {},
      `No consumer is named ${name}, so QueuePro does not feed "${pattern}"`,
    );
  }

  /** If it rejects, the result goes back to its queue. */
  private handleResult(handler: MessageHandler, context: ResultContext): Promise<Settlement> {
    const run = async (): Promise<Settlement> => {
      try {
        const result = JsonDocument.parse(context.getMessage().body).value;
        const handled = this.transformToObservable<unknown>(handler(result, context));
        await lastValueFrom(handled, { defaultValue: undefined });
        return { successors: [] };
      } finally {
        this.onProcessingEndHook?.(TRANSPORT, context);
      }
    };
    return new Promise((resolve, reject) =>
      this.onProcessingStartHook(TRANSPORT, context, () => run().then(resolve, reject)),
    );
  }

  private async stop(): Promise<void> {
    const timeoutMs = this.engines[0]?.settings.shutdownTimeoutMs;
    const stopped = Promise.all(this.subscriptions.map((subscription) => subscription.stop()));
    const handled = Promise.race([stopped, sleep(timeoutMs, undefined, { ref: false })]);
    await Promise.all([handled, this.own?.drain()]);
    await this.own?.close();
  }
}

/** `QueueProModule`'s server. One that the app builds itself is told what the module runs, too. */
export function provideServer(
  engine: Engine,
  discovery: DiscoveryService,
  modules: ModulesContainer,
): QueueProServer {
  const told = engine.settings.consumers.filter(({ consume }) => consume);
  const consumers = [...subclassNames(discovery), ...told.map(({ name }) => name)];
  modules.getRpcTargetRegistry().subscribe((target) => {
    if (target instanceof QueueProServer) target.join(engine, consumers);
  });
  const server = new QueueProServer();
  server.join(engine, consumers);
  return server;
}
