import { createReadStream } from 'node:fs';
import { readJobBatch } from '../admin/job-batch.js';
import { enqueue, type PreparedJob } from '../client/enqueue.js';
import { loadSettings } from '../config/load.js';
import type { ConsumerOptions } from '../consumer/options.js';
import { errorMessage } from '../error-message.js';
import { CommandError, EXIT, exitCodeOf } from './exit-codes.js';
import { countOf, formatCount } from './layout.js';
import { brokerAddresses } from './reach-broker.js';
import { print, printJson, startProgress, tell } from './terminal.js';
import { type BrokerFlags, oneConsumer, withBroker } from './with-broker.js';

/** Every job is checked before one is stored, so the whole input is held in memory. */
const MAX_INPUT_MIB = 256;
const MAX_JOBS = 2_000_000;
/** Small enough to be confirmed in time, and to let a running worker write in between. */
const MAX_JOBS_PER_PUBLISH = 2000;
const MAX_BYTES_PER_PUBLISH = 4 * 2 ** 20;

export async function enqueueFile(file: string | undefined, flags: BrokerFlags): Promise<number> {
  const settings = loadSettings(flags.config);
  const consumer = oneConsumer(settings, flags.consumer);
  if (file === undefined && process.stdin.isTTY) {
    throw new CommandError('Name a file of jobs, or pipe them in', EXIT.usage);
  }
  const jobs = await readJobs(consumer, file ?? '-');
  const progress = startProgress();
  const ids: string[] = [];
  const soFar = (): string => `${formatCount(ids.length)} of ${countOf(jobs.length, 'job')}`;
  try {
    await withBroker(settings, async (broker) => {
      for (const portion of portionsOf(jobs)) {
        const stored = await enqueue(broker, portion);
        ids.push(...stored);
        if (!flags.json) await print(stored.join('\n'));
        progress(`Stored ${soFar()}`);
      }
    });
  } catch (error) {
    const extent = `The broker confirmed ${soFar()}.`;
    throw new CommandError(`${errorMessage(error)}\n${extent}`, exitCodeOf(error));
  } finally {
    if (flags.json) await printJson({ ids });
  }
  const where = `${consumer.name} on ${brokerAddresses(settings.broker).join(', ')}`;
  if (process.stderr.isTTY) await tell(`Stored ${countOf(ids.length, 'job')} for ${where}`);
  return EXIT.ok;
}

async function readJobs(consumer: ConsumerOptions, file: string): Promise<PreparedJob[]> {
  try {
    const bytes = await readAll(file === '-' ? process.stdin : createReadStream(file));
    return await readJobBatch(consumer, bytes, {}, MAX_JOBS);
  } catch (error) {
    const source = file === '-' ? 'standard input' : file;
    throw new CommandError(`Nothing was stored from ${source}: ${errorMessage(error)}`);
  }
}

async function readAll(input: AsyncIterable<Buffer>): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of input) {
    size += chunk.length;
    if (size > MAX_INPUT_MIB * 2 ** 20) throw new Error(`over ${MAX_INPUT_MIB} MiB; split it`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

function* portionsOf(jobs: readonly PreparedJob[]): Generator<PreparedJob[]> {
  let portion: PreparedJob[] = [];
  let bytes = 0;
  for (const job of jobs) {
    bytes += job.message.body.length;
    if (portion.push(job) < MAX_JOBS_PER_PUBLISH && bytes < MAX_BYTES_PER_PUBLISH) continue;
    yield portion;
    portion = [];
    bytes = 0;
  }
  if (portion.length > 0) yield portion;
}
