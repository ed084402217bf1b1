import { Module, type OnModuleDestroy } from '@nestjs/common';
import { ModulesContainer } from '@nestjs/core';
import { Engine } from './engine.js';
import { QueueProServer } from './queuepro-server.js';

/**
 * Finishes running calls and result handlers while the providers that they use still work.
 * `QueueProModule` cannot: it is global, and Nest destroys global modules last.
 */
@Module({})
export class DrainModule implements OnModuleDestroy {
  private readonly servers = new Set<QueueProServer>();

  constructor(
    private readonly engine: Engine,
    modules: ModulesContainer,
  ) {
    // The others are destroyed in order of their distance from the root.
    for (const module of modules.values()) {
      if (module.metatype === DrainModule) module.distance = -1;
    }
    modules.getRpcTargetRegistry().subscribe((target) => {
      if (target instanceof QueueProServer) this.servers.add(target);
    });
  }

  async onModuleDestroy(): Promise<void> {
    await Promise.all([this.engine.drain(), ...[...this.servers].map((server) => server.close())]);
  }
}
