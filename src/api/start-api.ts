import type { ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { NestFactory } from '@nestjs/core';
import { ExpressAdapter, type NestExpressApplication } from '@nestjs/platform-express';
import type { ServerOptions } from '../config/settings.js';
import { errorMessage } from '../error-message.js';
import { PROBES_ONLY, servesProbesOnly } from './access.js';
import { ApiModule } from './api.module.js';
import { Service } from './service.js';

/** Longer than the minute for which load balancers keep an idle connection, to reuse it. */
const KEEP_ALIVE_MS = 75_000;

export interface Api {
  readonly port: number;
  close(): Promise<void>;
}

/** A Nest app of its own, so that a host app's guards, routes and port stay apart from it. */
export async function startApi(service: Service): Promise<Api> {
  const { server: options } = service.settings;
  const app = await NestFactory.create<NestExpressApplication>(
    { module: ApiModule, providers: [{ provide: Service, useValue: service }], exports: [Service] },
    new ExpressAdapter(),
    { abortOnError: false, bodyParser: false, forceCloseConnections: true },
  );
  app.disable('x-powered-by').disable('etag');
  const server = app.getHttpServer();
  server.keepAliveTimeout = KEEP_ALIVE_MS;
  server.prependListener('request', (_request, response: ServerResponse) => {
    response.setHeader('x-content-type-options', 'nosniff').setHeader('cache-control', 'no-store');
  });
  await app.init();
  try {
    await app.listen(options.port, options.host);
  } catch (error) {
    await app.close();
    throw cannotListen(options, error);
  }
  const { port } = server.address() as AddressInfo;
  service.log.info({ port }, `Listening on ${await app.getUrl()}`);
  if (servesProbesOnly(options)) service.log.warn({}, PROBES_ONLY);
  return { port, close: () => app.close() };
}

function cannotListen({ host, port }: ServerOptions, cause: unknown): Error {
  const problem =
    (cause as NodeJS.ErrnoException).code === 'EADDRINUSE'
      ? 'the port is in use. Stop the program that has it, or set another server.port'
      : `${errorMessage(cause)}. Check server.host and server.port`;
  return new Error(`Cannot listen on ${host}:${port}: ${problem}`, { cause });
}
