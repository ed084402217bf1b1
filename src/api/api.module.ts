import { Global, Module } from '@nestjs/common';
import { APP_FILTER, APP_GUARD } from '@nestjs/core';
import { AccessGuard } from './access.js';
import { ConsumersController } from './consumers.controller.js';
import { DashboardModule } from './dashboard.module.js';
import { DeadLettersController } from './dead-letters.controller.js';
import { Depths } from './depths.js';
import { ErrorFilter } from './error.filter.js';
import { JobsController } from './jobs.controller.js';
import { MetricsModule } from './metrics.module.js';
import { OpenApiController } from './openapi.controller.js';
import { ProbesController } from './probes.controller.js';
import { TopicsModule } from './topics.module.js';

@Global()
@Module({
  imports: [MetricsModule, DashboardModule, TopicsModule],
  controllers: [
    JobsController,
    ProbesController,
    ConsumersController,
    DeadLettersController,
    OpenApiController,
  ],
  providers: [
    Depths,
    { provide: APP_GUARD, useClass: AccessGuard },
    { provide: APP_FILTER, useClass: ErrorFilter },
  ],
})
export class ApiModule {}
