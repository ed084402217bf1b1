import type { LoggerService } from '@nestjs/common';
import { errorMessage } from '../error-message.js';
import type { Log } from '../log.js';

/** What Nest says while it starts. It is of interest only when debugging. */
const START_UP = /^(NestFactory|InstanceLoader|RoutesResolver|RouterExplorer|NestApplication)$/;

/** Sends whatever is written to Nest's `Logger`, by a subclass too, to the service's one log. */
export function logOfNest(log: Log): LoggerService {
  const at =
    (level: keyof Log) =>
    (message: unknown, ...rest: unknown[]): void => {
      const context = rest.at(-1);
      const isStartUp = typeof context === 'string' && START_UP.test(context);
      log[isStartUp ? 'debug' : level]({ context }, errorMessage(message));
    };
  return { debug: at('debug'), log: at('info'), warn: at('warn'), error: at('error') };
}
