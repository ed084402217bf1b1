import { styleText } from 'node:util';
import { destination, pino } from 'pino';
import { type Log, type LogMethod, silentLog } from '../log.js';

export interface LogOptions {
  level: 'debug' | 'info' | 'warn' | 'error' | 'silent';
  /** `auto` is text on a terminal and JSON elsewhere. */
  format: 'auto' | 'text' | 'json';
}

const LEVELS = ['debug', 'info', 'warn', 'error', 'silent'] as const;
const COLOURS = { debug: 'gray', info: 'green', warn: 'yellow', error: 'red' } as const;
/** Lines beyond this are dropped, so that a reader that has stalled cannot exhaust the memory. */
const MAX_BUFFERED_BYTES = 64 * 1024 * 1024;

/** A log on standard output. */
export function createLog({ level, format }: LogOptions): Log {
  const isText = format === 'auto' ? process.stdout.isTTY : format === 'text';
  return isText ? textLog(level) : jsonLog(level);
}

function jsonLog(level: LogOptions['level']): Log {
  const formatters = { level: (label: string): object => ({ level: label }) };
  const stream = destination({ sync: false, maxLength: MAX_BUFFERED_BYTES });
  return pino({ level, base: null, formatters }, stream);
}

function textLog(least: LogOptions['level']): Log {
  return logFrom(least, (level) => ({ consumer, job_id: jobId }, message) => {
    const time = styleText('gray', new Date().toTimeString().slice(0, 8));
    const label = styleText(COLOURS[level], level.padEnd(5));
    const source = typeof consumer === 'string' ? `${styleText('cyan', consumer)} ` : '';
    const job = typeof jobId === 'string' ? styleText('gray', `  job ${jobId}`) : '';
    process.stdout.write(`${time} ${label} ${source}${message}${job}\n`);
  });
}

/** A log that is silent below the level `least`. */
export function logFrom(
  least: LogOptions['level'],
  methodFor: (level: keyof Log) => LogMethod,
): Log {
  const at = (level: keyof Log): LogMethod =>
    LEVELS.indexOf(level) < LEVELS.indexOf(least) ? silentLog[level] : methodFor(level);
  return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
}
