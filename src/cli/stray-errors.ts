import { errorMessage } from '../error-message.js';
import { HIDDEN, scrub } from '../job/redact.js';
import type { Log } from '../log.js';
import { EXIT } from './exit-codes.js';

const MAX_MESSAGE_LENGTH = 300;
/** From the first quoted or serialised value on, and whatever looks like a credential. */
const MAYBE_SECRET = /["{\n][^]*|\b(?:basic|bearer) \S+|(?<!\S)[^\s:/]+:(?!\/\/)\S+/gi;

/**
 * Node would print the whole error, and one from axios carries the call's credentials. A stray
 * promise harms no job, so work goes on. After an exception nothing can be trusted, so it stops.
 */
export function logStrayErrors(log: Log): void {
  process.on('unhandledRejection', (error) => {
    log.error({}, `A promise that nothing awaits was rejected: ${describe(error)}`);
  });
  process.on('uncaughtException', (error) => {
    log.error({}, `Crashed; unfinished jobs go back to their queues: ${describe(error)}`);
    process.exit(EXIT.failed);
  });
}

/** There is no telling which job the error came from, and so which secrets it may quote. */
function describe(error: unknown): string {
  const message = errorMessage(error);
  const shown = scrub(message, []).replace(MAYBE_SECRET, HIDDEN).slice(0, MAX_MESSAGE_LENGTH);
  if (!(error instanceof Error)) return shown;
  const frames =
    String(error.stack)
      .replace(message, '')
      .match(/^ {4}at .*/gm) ?? [];
  return [`${error.name}: ${shown}`, ...frames].join('\n');
}
