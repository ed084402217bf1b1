import { type INestApplicationContext, Module, type Type } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import type { Settings } from '../config/settings.js';
import type { Log } from '../log.js';
import { QueueProModule } from '../nest/queuepro.module.js';
import { CommandError } from './exit-codes.js';
import { logOfNest } from './log-of-nest.js';

const LISTEN_PROBLEMS: Record<string, string> = {
  EADDRINUSE: 'the port is in use. Stop what holds it, or set server.port to another',
  EACCES: 'this user may not open the port. Set server.port to one above 1023',
  EADDRNOTAVAIL: 'the address is not one of this machine. Check server.host',
};

@Module({})
class ServiceModule {}

/** The workers and the HTTP API, as a Nest app of their own. */
export async function startService(
  settings: Settings,
  log: Log,
  { providers = [], imports = [] }: { providers?: Type[]; imports?: Type[] } = {},
): Promise<INestApplicationContext> {
  const queuePro = QueueProModule.forRoot({ standalone: settings, serve: true, log });
  try {
    return await NestFactory.createApplicationContext(
      { module: ServiceModule, imports: [queuePro, ...imports], providers },
      { logger: logOfNest(log), abortOnError: false },
    );
  } catch (error) {
    const { syscall, code = '' } = Object(error) as NodeJS.ErrnoException;
    const problem = syscall === 'listen' && LISTEN_PROBLEMS[code];
    const { host, port } = settings.server;
    throw problem ? new CommandError(`Cannot listen on ${host}:${port}: ${problem}`) : error;
  }
}
