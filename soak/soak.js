// npm run soak -- [--seed N] [--minutes N] [rabbitmq] [cluster] [embedded]
import { parseArgs } from 'node:util';
import { runTrial } from './trial.js';

const TRIALS = {
  rabbitmq: {
    jobs: 100_000,
    faults: {
      'kill a worker': 12,
      'kill every worker': 4,
      SIGTERM: 6,
      'kill the broker': 7,
      'cut the links': 10,
      'silence a link': 4,
      'raise an alarm': 4,
      'delete the queues': 3,
    },
  },
  cluster: { jobs: 30_000, faults: { 'lose a node': 4, 'kill a worker': 2 } },
  embedded: { jobs: 30_000, faults: { 'kill a worker': 9, 'kill every worker': 3, SIGTERM: 3 } },
};

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { seed: { type: 'string', default: '1' }, minutes: { type: 'string', default: '10' } },
});
const brokers = positionals.length > 0 ? positionals : Object.keys(TRIALS);
const [seed, minutes] = [Number(values.seed), Number(values.minutes)];
if (!brokers.every((name) => name in TRIALS) || !Number.isInteger(seed) || !(minutes > 0)) {
  console.error(`Expected [--seed N] [--minutes N] and any of: ${Object.keys(TRIALS).join(', ')}`);
  process.exit(2);
}

const stop = new AbortController();
const late = new Error(`Not done after ${minutes} minutes; allow more with --minutes`);
setTimeout(() => stop.abort(late), minutes * 60_000).unref();
for (const name of ['SIGINT', 'SIGTERM']) process.on(name, () => stop.abort(new Error(name)));

const seconds = (ms) => `${(ms / 1000).toFixed(1)} s`;

for (const broker of brokers) {
  console.log(`\n${broker}, seed ${seed}`);
  const startedAt = performance.now();
  const onFault = (name, ms) => console.log(`  ${name}: recovered in ${seconds(ms)}`);
  const report = await runTrial({ ...TRIALS[broker], broker, seed, signal: stop.signal, onFault });
  print(report, performance.now() - startedAt);
  if (report.error || report.lost.length > 0) process.exitCode = 1;
  if (stop.signal.aborted) break;
}

function print({ confirmed, results, deadLetters, lost, duplicates, recoveries, error }, tookMs) {
  const byFault = {};
  for (const { name, recoveryMs } of recoveries) (byFault[name] ??= []).push(recoveryMs);
  const rows = Object.entries(byFault).map(([name, times]) => {
    times.sort((a, b) => a - b);
    const [median, longest] = [times[times.length >> 1], times.at(-1)].map(seconds);
    return [name, { times: times.length, 'median recovery': median, longest }];
  });
  console.table(Object.fromEntries(rows));
  console.log(`${confirmed} jobs and ${recoveries.length} faults in ${seconds(tookMs)}`);
  console.log(`results: ${results}, dead letters: ${deadLetters}`);
  console.log('duplicates:', duplicates);
  console.log(`${error ? 'not accounted for when the run failed' : 'lost'}: ${lost.length}`);
  for (const entry of lost.slice(0, 5)) console.log(JSON.stringify(entry));
  if (error) console.error(error.message);
}
