import { setTimeout as sleep } from 'node:timers/promises';
import { BrokerUnavailableError } from '../dist/broker/broker.js';
import { waitFor } from '../test/support/wait-for.js';
import { FAULTS } from './faults.js';
import { Ledger } from './ledger.js';
import { planJob, startPartner } from './partner.js';
import { seededRandom, shuffled } from './random.js';
import { Site } from './site.js';

const RETRY_DELAY_MS = 500;
const BATCH_SIZE = 50;
const PATIENCE_MS = 240_000;

/**
 * Runs `jobs` confirmed jobs through two workers while `faults` (a count for each name) strike in
 * a seeded order. Resolves with the ledger's totals, and an `error` if the run was cut short.
 */
export async function runTrial({ broker, jobs, faults, seed, signal, onFault = () => {} }) {
  const trial = new Trial(seed, signal);
  const names = Object.entries(faults).flatMap(([name, count]) => Array(count).fill(name));
  const recoveries = [];
  let error;
  try {
    await trial.start(broker);
    for (const [round, name] of shuffled(names, trial.random).entries()) {
      const recoveryMs = await trial.endure(FAULTS[name], round, Math.ceil(jobs / names.length));
      recoveries.push({ name, recoveryMs });
      onFault(name, recoveryMs);
    }
    await trial.settle();
  } catch (cause) {
    error = new Error(`${cause.message}\nThe workers' logs: ${trial.site.directory}`, { cause });
  }
  await trial.close({ keepLogs: error !== undefined });
  return { ...trial.ledger.totals(), recoveries, error };
}

class Trial {
  site = new Site();
  ledger = new Ledger();
  retryDelayMs = RETRY_DELAY_MS;
  closed = false;

  constructor(seed, signal) {
    this.random = seededRandom(seed);
    // How many jobs are planned depends on timing, which must not change the faults.
    this.jobRandom = seededRandom(seed + 1);
    this.signal = signal;
  }

  pick = (items) => items[Math.floor(this.random() * items.length)];

  until = (what, condition) =>
    waitFor(() => (this.signal?.throwIfAborted(), condition()), { what, timeoutMs: PATIENCE_MS });

  async start(broker) {
    this.partner = await startPartner(this.ledger);
    await this.site.open(broker, 2, { x_delay: RETRY_DELAY_MS, max_tries: 4 });
    for (const worker of this.site.workers) worker.start();
    await this.until('the workers to start', () => this.site.isReady());
  }

  /** Resolves with the time until both workers are ready and a new job has been called. */
  async endure(fault, round, jobCount) {
    const { ledger, site } = this;
    const scene = { ...this, round };
    if (fault.atRest) {
      await this.settle();
      await fault.strike(scene);
    }
    const first = ledger.entries.length;
    const plans = Array.from({ length: jobCount - 1 }, () => planJob(this.jobRandom));
    const outcomes = await Promise.allSettled([
      (async () => {
        if (!fault.atRest) {
          const due = first + Math.floor(jobCount * (0.1 + 0.5 * this.random()));
          const isDue = () => ledger.entries.slice(due).some(({ calls }) => calls > 0);
          await this.until('the load to build up', isDue);
          await fault.strike(scene);
        }
        const overAt = performance.now();
        const [probe] = await this.enqueue([{}]);
        await this.until('work to resume', async () => probe.calls > 0 && (await site.isReady()));
        return performance.now() - overAt;
      })(),
      this.enqueue(plans),
    ]);
    // Both are over before either's failure closes the site, or a broker could start after that.
    for (const { status, reason } of outcomes) if (status === 'rejected') throw reason;
    await fault.after?.(scene);
    return outcomes[0].value;
  }

  /** Results and dead letters are read only here, so that they too sit through the faults. */
  async settle() {
    const { ledger, site } = this;
    const tally = (queue, note) =>
      site.client.consume(queue, 512, async (message) => (note(message), { successors: [] }));
    const readers = [
      tally(site.queues.success, ({ body }) => ledger.find(JSON.parse(body).job_id).results++),
      tally(site.queues.dead, ({ headers }) => ledger.find(headers['x-queuepro-id']).deadLetters++),
    ];
    await this.until('every job to end', async () => {
      await sleep(100);
      return (await site.isReady()) && ledger.unfinished().length === 0;
    });
    await Promise.all(readers.map((reader) => reader.stop()));
  }

  /** A batch that is not confirmed is promised nothing, and goes again under new ids. */
  async enqueue(plans) {
    const confirmed = [];
    while (confirmed.length < plans.length && !this.closed) {
      this.signal?.throwIfAborted();
      const batch = plans.slice(confirmed.length, confirmed.length + BATCH_SIZE);
      const entries = batch.map((plan) => this.ledger.open(structuredClone(plan)));
      try {
        await this.site.enqueue(entries.map(this.partner.jobOf));
        for (const entry of entries) entry.confirmed = true;
        confirmed.push(...entries);
      } catch (error) {
        if (!(error instanceof BrokerUnavailableError)) throw error;
      }
    }
    return confirmed;
  }

  async close(options) {
    this.closed = true;
    await this.site.close(options);
    this.partner?.close();
  }
}
