import { Logger } from '@nestjs/common';
import type { Log } from '../log.js';
import { type LogOptions, logFrom } from '../telemetry/create-log.js';

const METHOD_OF = { debug: 'debug', info: 'log', warn: 'warn', error: 'error' } as const;

/** Writes through the host app's logger. */
export function nestLog(least: LogOptions['level']): Log {
  const logger = new Logger('QueuePro');
  return logFrom(least, (level) => ({ consumer, job_id: jobId }, message) => {
    const source = typeof consumer === 'string' ? `${consumer}: ` : '';
    const job = typeof jobId === 'string' ? ` (job ${jobId})` : '';
    logger[METHOD_OF[level]](source + message + job);
  });
}
