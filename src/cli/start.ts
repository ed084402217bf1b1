import { type INestApplicationContext, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import type { Settings } from '../config/settings.js';
import type { Log } from '../log.js';
import { Engine } from '../nest/engine.js';
import { QueueProModule } from '../nest/queuepro.module.js';
import { createLog } from '../telemetry/create-log.js';
import { logOfNest } from './log-of-nest.js';
import { loadOwnConsumers } from './own-consumers.js';

@Module({})
class ServiceModule {}

export async function startService(settings: Settings, log: Log): Promise<INestApplicationContext> {
  const { providers, imports } = await loadOwnConsumers();
  const queuePro = QueueProModule.forRoot({ standalone: settings, serve: true, log });
  return NestFactory.createApplicationContext(
    { module: ServiceModule, imports: [queuePro, ...imports], providers },
    { logger: logOfNest(log), abortOnError: false },
  );
}

/** Runs until SIGINT or SIGTERM, then drains. A second signal ends the process at once. */
export async function start(settings: Settings): Promise<number> {
  const log = createLog(settings.log);
  const signalled = nextSignal();
  const app = await startService(settings, log);
  log.info({}, `${await signalled}: finishing the calls that have started`);
  const drained = await app.get(Engine).drain();
  await app.close();
  log.info({}, 'Stopped');
  return drained ? 0 : 1;
}

function nextSignal(): Promise<NodeJS.Signals> {
  return new Promise((resolve) => {
    const heard = (signal: NodeJS.Signals): void => {
      resolve(signal);
      // npm passes on the Ctrl-C that the terminal has already sent, which is not a second one.
      setTimeout(() => process.off('SIGINT', heard).off('SIGTERM', heard), 1000);
    };
    process.on('SIGINT', heard).on('SIGTERM', heard);
  });
}
