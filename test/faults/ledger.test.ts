import { describe, expect, test } from '@jest/globals';
import { runTrial } from '../../soak/trial.js';
import { describeOwnRabbitMq } from '../support/rabbitmq.js';

const TIMEOUT_MS = 300_000;
const JOBS_PER_FAULT = 200;

/** A short run of the soak. A silent link takes 15 s to notice, so only the soak has one. */
function testFaults(broker, names) {
  test(
    `every confirmed job ends, with its callback, through: ${names.join(', ')}`,
    async () => {
      const jobs = JOBS_PER_FAULT * names.length;
      const faults = Object.fromEntries(names.map((name) => [name, 1]));
      const signal = AbortSignal.timeout(TIMEOUT_MS - 30_000);

      const report = await runTrial({ broker, jobs, faults, seed: 1, signal });

      expect(report).toMatchObject({ error: undefined, confirmed: jobs, lost: [] });
      expect(report.deadLetters).toBeGreaterThan(0);
      expect(report.results + report.deadLetters).toBe(jobs);
    },
    TIMEOUT_MS,
  );
}

describe('two workers on the embedded broker', () => {
  testFaults('embedded', ['kill a worker', 'kill every worker', 'SIGTERM']);
});

describeOwnRabbitMq('two workers on RabbitMQ', () => {
  testFaults('rabbitmq', [
    'kill a worker',
    'kill the broker',
    'cut the links',
    'raise an alarm',
    'delete the queues',
  ]);
});
