import { styleText } from 'node:util';
import sonicBoom from 'sonic-boom';
import { encodeString } from '../job/json-scan.js';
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

function jsonLog(least: LogOptions['level']): Log {
  const stream = new sonicBoom.SonicBoom({ fd: 1, sync: false, maxLength: MAX_BUFFERED_BYTES });
  // Jobs go on when nobody reads the log any more.
  let isRead = true;
  stream.on('error', () => (isRead = false));
  // The stream measures all that it has buffered at each write, so it gets one write a turn.
  let lines = '';
  const flush = (): void => {
    if (lines && isRead) stream.write(lines);
    lines = '';
  };
  process.once('exit', () => {
    flush();
    if (isRead) stream.flushSync();
  });
  return logFrom(least, (level) => (fields, msg) => {
    if (!lines) setImmediate(flush);
    lines += `{"level":"${level}","time":${Date.now()}${jsonMembers(fields)},"msg":${encodeString(msg)}}\n`;
  });
}

/** Each after a comma. */
function jsonMembers(fields: Record<string, unknown>): string {
  let members = '';
  for (const name in fields) {
    const value = fields[name];
    if (typeof value === 'string') members += `,"${name}":${encodeString(value)}`;
    else if (Number.isFinite(value)) members += `,"${name}":${value as number}`;
    else if (value !== undefined) members += `,"${name}":${JSON.stringify(value) ?? 'null'}`;
  }
  return members;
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
