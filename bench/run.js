// Works off one backlog with each contender in turn.
// Usage: npm run bench -- [scenario...] [--only rabbitmq,bullmq] [--rounds 3]
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { CONTENDERS } from './rig/contenders.js';
import { inBatches, jobOf } from './rig/jobs.js';
import { percentile, startTargets, until, withRig } from './rig/rig.js';

const SCENARIOS = {
  backlog: { jobs: 30_000, contenders: Object.keys(CONTENDERS) },
  failing: { jobs: 30_000, failsHalf: true, retryDelayMs: 200 },
  large: { jobs: 3000, bytes: 100_000 },
  https: { jobs: 30_000, secure: true },
  hosts: { jobs: 30_000, hosts: 1000 },
  hooks: { jobs: 30_000, hooks: true },
};

const PLACES = ['worker', 'main thread', 'kernel, for it', 'other threads', 'broker', 'target'];

function makeCertificate({ directory }) {
  const [key, cert] = [join(directory, 'key.pem'), join(directory, 'cert.pem')];
  const request =
    'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=bench -addext subjectAltName=IP:127.0.0.1';
  execFileSync('openssl', [...request.split(' '), '-keyout', key, '-out', cert], {
    stdio: 'ignore',
  });
  return {
    tls: { key: readFileSync(key, 'utf8'), cert: readFileSync(cert, 'utf8') },
    env: { NODE_EXTRA_CA_CERTS: cert },
  };
}

/** Milliseconds of CPU so far, by where they were spent. */
function cpuSpent(worker, server, targets) {
  const { userMs, kernelMs } = worker.mainThread();
  const workerMs = worker.cpuMs();
  return {
    worker: workerMs,
    'main thread': userMs,
    'kernel, for it': kernelMs,
    'other threads': workerMs - userMs - kernelMs,
    broker: server?.cpuMs() ?? 0,
    target: targets.cpuMs(),
  };
}

/** Timed at the target, from the first call to the last callback. */
async function measure(rig, contender, scenario) {
  const { jobs, bytes, hosts, failsHalf, secure } = scenario;
  const { tls, env } = secure ? makeCertificate(rig) : {};
  const targets = startTargets(rig);
  const origins = await targets.open('all', { hosts, failsHalf, tls });
  const service = await contender.setUp(rig, scenario);
  for (const batch of inBatches(jobs, (index) => jobOf(index, origins, bytes)))
    await service.publish(batch);

  const worker = service.start(env);
  await until(async () => (await targets.seen('all')).firstAt, { everyMs: 10 });
  const before = cpuSpent(worker, service.server, targets);
  const seen = await until(() => targets.seen('all').then((now) => now.callbacks === jobs && now));
  const after = cpuSpent(worker, service.server, targets);
  await until(async () => (await service.results()) >= jobs);
  const results = await service.results();
  if (seen.calls !== jobs || results !== jobs) {
    throw new Error(
      `${contender.title}: ${seen.calls} calls and ${results} results for ${jobs} jobs`,
    );
  }
  const peakMib = worker.peakMib();
  await worker.stop();
  const usPerJob = (place) => ((after[place] - before[place]) * 1000) / jobs;
  return {
    perSecond: jobs / ((seen.lastAt - seen.firstAt) / 1000),
    peakMib,
    ...Object.fromEntries(PLACES.map((place) => [place, usPerJob(place)])),
  };
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { only: { type: 'string' }, rounds: { type: 'string', default: '3' } },
});
const wanted = positionals.includes('all') ? Object.keys(SCENARIOS) : positionals;

for (const name of wanted.length > 0 ? wanted : ['backlog']) {
  const scenario = SCENARIOS[name];
  if (!scenario) throw new Error(`The scenarios are: all, ${Object.keys(SCENARIOS).join(', ')}`);
  const names = values.only?.split(',') ??
    scenario.contenders ?? ['rabbitmq', 'embedded', 'bullmq'];
  const runs = new Map(names.map((contender) => [contender, []]));
  for (let round = 0; round < Number(values.rounds); round++) {
    for (const [contender, measured] of runs) {
      measured.push(await withRig((rig) => measure(rig, CONTENDERS[contender], scenario)));
    }
  }
  const sorted = (contender, figure) =>
    runs
      .get(contender)
      .map((run) => Math.round(run[figure]))
      .sort((a, b) => a - b);
  const median = (contender, figure) => percentile(sorted(contender, figure), 0.5);
  const row = (contender) => ({
    'jobs/s': median(contender, 'perSecond'),
    rounds: sorted(contender, 'perSecond').join(' '),
    [`${names[0]} is`]: `${(median(names[0], 'perSecond') / median(contender, 'perSecond')).toFixed(2)}x`,
    'peak MiB': median(contender, 'peakMib'),
  });
  const print = (rowOf) =>
    console.table(
      Object.fromEntries(names.map((contender) => [CONTENDERS[contender].title, rowOf(contender)])),
    );
  console.log(
    `${name}: ${scenario.jobs} jobs, each checked to have arrived; medians of ${values.rounds}`,
  );
  print(row);
  console.log('µs of CPU a job; the worker is the sum of the next three');
  print((contender) =>
    Object.fromEntries(PLACES.map((place) => [place, median(contender, place)])),
  );
}
