import { setImmediate as nextTurn } from 'node:timers/promises';
import type { MessageHeaders } from '../broker/broker.js';
import { type PreparedJob, prepareJob } from '../client/enqueue.js';
import type { ConsumerOptions } from '../consumer/options.js';
import { InvalidJobError } from '../job/job.js';
import { JsonDocument } from '../job/json-document.js';

const NEWLINE = 0x0a;
const OPEN_OBJECT = 0x7b;
const BOM = Buffer.from('\ufeff');
/** A large batch must not keep the process from its calls and heartbeats. */
const JOBS_PER_TURN = 500;

/** A job that is still to be read, and where it stands in its batch. */
type Entry = readonly [place: string | undefined, read: () => JsonDocument];

/** A job is over `max_job_size`, or a batch has too many. */
export class TooLargeError extends InvalidJobError {}

/**
 * Reads one job, an array of jobs or NDJSON. Rejects with `InvalidJobError`, naming the first
 * faulty line or index, so that one bad job keeps the whole batch from being stored.
 */
export async function readJobBatch(
  options: ConsumerOptions,
  bytes: Buffer,
  headers?: MessageHeaders,
  maxJobs = Infinity,
): Promise<PreparedJob[]> {
  if (options.format.name !== 'job') {
    throw new InvalidJobError(
      `consumer ${options.name} has format ${options.format.name} and takes no plain jobs; ` +
        `publish that system's messages to ${options.apiQueue}`,
    );
  }
  const json = BOM.equals(bytes.subarray(0, BOM.length)) ? bytes.subarray(BOM.length) : bytes;
  const jobs: PreparedJob[] = [];
  for (const [place, read] of entriesOf(json, maxJobs)) {
    let document: JsonDocument | undefined;
    try {
      jobs.push(prepareJob(options, (document = read()), headers));
    } catch (error) {
      if (!(error instanceof InvalidJobError)) throw error;
      const isTooLarge = document && document.bytes.length > options.rules.maxJobBytes;
      const message = place ? `${place}: ${error.message}` : error.message;
      throw isTooLarge ? new TooLargeError(message) : new InvalidJobError(message);
    }
    if (jobs.length % JOBS_PER_TURN === 0) await nextTurn();
  }
  return jobs;
}

function* entriesOf(bytes: Buffer, maxJobs: number): Generator<Entry> {
  const checkCount = (count: number): void => {
    if (count > maxJobs) throw new TooLargeError(`a batch holds at most ${maxJobs} jobs; split it`);
  };
  if (isNdjson(bytes)) {
    let count = 0;
    for (const [number, line] of linesOf(bytes)) {
      checkCount(++count);
      yield [`line ${number}`, () => JsonDocument.parse(line)];
    }
    return;
  }
  const document = JsonDocument.parse(bytes);
  if (Array.isArray(document.value)) checkCount(document.value.length);
  else yield [undefined, () => document];
  for (const [index, item] of document.items().entries()) yield [`index ${index}`, () => item];
}

/**
 * Within one JSON value, a line that opens an object follows a bracket, a comma or a colon. So
 * NDJSON is known by its first two lines, even if the first is broken.
 */
function isNdjson(bytes: Buffer): boolean {
  const [first, second] = linesOf(bytes);
  if (!first || !second || first[1][0] !== OPEN_OBJECT) return false;
  const ending = String.fromCharCode(first[1].at(-1)!);
  if (second[1][0] === OPEN_OBJECT) return !'[,:'.includes(ending);
  return ending === '}' && !',]}'.includes(String.fromCharCode(second[1][0]!));
}

/** The lines that are not blank, trimmed, with their numbers. */
function* linesOf(bytes: Buffer): Generator<[number: number, line: Buffer]> {
  const isSpace = (at: number): boolean => [0x20, 0x09, 0x0d].includes(bytes[at]!);
  for (let start = 0, number = 1; start < bytes.length; start++, number++) {
    while (isSpace(start)) start++;
    if (start === bytes.length || bytes[start] === NEWLINE) continue;
    const newline = bytes.indexOf(NEWLINE, start);
    const lineEnd = newline < 0 ? bytes.length : newline;
    let end = lineEnd;
    while (isSpace(end - 1)) end--;
    yield [number, bytes.subarray(start, end)];
    start = lineEnd;
  }
}
