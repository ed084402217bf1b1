import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Global, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { ExpressAdapter } from '@nestjs/platform-express';
import { ProbesController } from './probes.controller.js';
import { DashboardModule } from './dashboard.module.js';
import { MetricsModule } from './metrics.module.js';
import { TopicsModule } from './topics.module.js';
import { Service } from './service.js';

export interface Api {
  readonly port: number;
  close(): Promise<void>;
}

@Global()
@Module({
  imports: [MetricsModule, DashboardModule, TopicsModule],
  controllers: [ProbesController],
})
class ApiModule {}

/** A Nest app of its own, so that a host app's guards, routes and port stay apart from it. */
export async function startApi(service: Service): Promise<Api> {
  const { host, port: wantedPort } = service.settings.server;
  const app = await NestFactory.create(
    { module: ApiModule, providers: [{ provide: Service, useValue: service }], exports: [Service] },
    new ExpressAdapter(),
    { abortOnError: false, bodyParser: false, forceCloseConnections: true },
  );
  await app.listen(wantedPort, host);
  const { port } = (app.getHttpServer() as Server).address() as AddressInfo;
  service.log.info({ port }, `Listening on ${await app.getUrl()}`);
  return { port, close: () => app.close() };
}
