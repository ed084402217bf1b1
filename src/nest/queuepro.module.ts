import {
  type DynamicModule,
  Global,
  Inject,
  Module,
  type OnApplicationBootstrap,
  type OnApplicationShutdown,
  type OnModuleInit,
} from '@nestjs/common';
import { DiscoveryModule, DiscoveryService, ModulesContainer } from '@nestjs/core';
import { consumerNamed } from '../client/enqueue.js';
import { loadAppSettings } from '../config/load.js';
import { BaseConsumer } from '../consumer/base-consumer.js';
import { DrainModule } from './drain.module.js';
import { Engine } from './engine.js';
import {
  ConfigurableModuleClass,
  MODULE_OPTIONS_TOKEN,
  type QueueProOptions,
} from './module-options.js';
import { nestLog } from './nest-log.js';
import { QueueProClient } from './queuepro-client.js';
import { provideServer, QueueProServer } from './queuepro-server.js';
import { findSubclasses, subclassNames } from './subclasses.js';

function openEngine(options: QueueProOptions, discovery: DiscoveryService): Promise<Engine> {
  const settings = options.standalone ?? loadAppSettings(options, subclassNames(discovery));
  return Engine.open(settings, options.log ?? nestLog(settings.log.level));
}

/** Runs the app's `@Consumer()` providers for as long as the app runs. */
@Global()
@Module({
  imports: [DiscoveryModule, DrainModule],
  providers: [
    { provide: Engine, useFactory: openEngine, inject: [MODULE_OPTIONS_TOKEN, DiscoveryService] },
    {
      provide: QueueProClient,
      useFactory: (engine: Engine) => new QueueProClient({ engine }),
      inject: [Engine],
    },
    {
      provide: QueueProServer,
      useFactory: provideServer,
      inject: [Engine, DiscoveryService, ModulesContainer],
    },
  ],
  exports: [Engine, QueueProClient, QueueProServer],
})
export class QueueProModule
  extends ConfigurableModuleClass
  implements OnModuleInit, OnApplicationBootstrap, OnApplicationShutdown
{
  constructor(
    @Inject(MODULE_OPTIONS_TOKEN) private readonly options: QueueProOptions,
    private readonly engine: Engine,
    private readonly discovery: DiscoveryService,
  ) {
    super();
  }

  static override forRoot(options: QueueProOptions = {}): DynamicModule {
    return super.forRoot(options);
  }

  /** Nest starts global modules first, so `this.http` works in a subclass's own `onModuleInit`. */
  onModuleInit(): void {
    const subclasses = findSubclasses(this.discovery);
    // One from a factory is known too late to be given the default settings.
    if (!this.options.standalone) {
      for (const name of subclasses.keys()) consumerNamed(this.engine.settings.consumers, name);
    }
    for (const options of this.engine.settings.consumers) {
      const subclass = subclasses.get(options.name);
      const consumes = options.consume ?? Boolean(subclass ?? this.options.standalone);
      if (consumes) this.engine.addWorker(options, subclass ?? new BaseConsumer());
    }
  }

  async onApplicationBootstrap(): Promise<void> {
    await this.engine.start({ serve: this.options.serve ?? false });
  }

  async onApplicationShutdown(): Promise<void> {
    await this.engine.close();
  }
}
