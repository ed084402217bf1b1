// What a healthy host sees behind the backlog of troubled ones, at default settings.
// Usage: node bench/isolation.js [scenario...] [rabbitmq|embedded]
import { setTimeout as sleep } from 'node:timers/promises';
import { bodyOf, inBatches } from './rig/jobs.js';
import { DRIVERS, setUpQueuePro } from './rig/queuepro.js';
import { chosen, now, paced, percentile, startTargets, until, withRig } from './rig/rig.js';

const BACKLOG = 6000;
const HEALTHY = 1000;
const WATCH_MS = 10_000;

const SCENARIOS = {
  hanging: { troubled: { hosts: 3, hangs: true } },
  many: { troubled: { hosts: 50, hangs: true }, healthyHosts: 950 },
  slow: { troubled: { delayMs: 2000 } },
  alone: { troubled: { delayMs: 500 }, healthyHosts: 0 },
  none: {},
};

const callOf = (origins, index, suffix = '') => ({
  url: `${origins[index % origins.length]}/call/${index}${suffix}`,
  body: bodyOf(index, 300),
});
const seconds = (ms) => Number((ms / 1000).toFixed(1));

async function measure(rig, driver, { troubled, healthyHosts = 1 }) {
  const targets = startTargets(rig);
  const service = await setUpQueuePro(rig, driver);
  const worker = service.start();
  await service.ready();
  const publish = async (count, origins) => {
    for (const batch of inBatches(count, (index) => callOf(origins, index)))
      await service.publish(batch);
  };
  const finished = (group, count) =>
    until(() => targets.seen(group).then((seen) => seen.calls >= count && seen));
  const healthy = await targets.open('healthy', { hosts: healthyHosts });
  const row = {};

  const startedAt = now();
  if (troubled) await publish(BACKLOG, await targets.open('troubled', troubled));
  if (healthyHosts > 0) {
    await publish(HEALTHY, healthy);
    row['healthy done, s'] = seconds((await finished('healthy', HEALTHY)).lastAt - startedAt);
    const perSecond = troubled ? 100 : 500;
    const later = 5 * perSecond;
    await paced(perSecond, later, (index) =>
      service.publish([callOf(healthy, HEALTHY + index, `/${now()}`)]),
    );
    await finished('healthy', HEALTHY + later);
    row['later jobs/s'] = perSecond;
    row['p99, ms'] = Number(percentile(await targets.latenciesMs('healthy'), 0.99).toFixed(1));
  }
  if (troubled?.hangs) {
    const cpuMs = worker.cpuMs();
    await sleep(WATCH_MS);
    row['waiting CPU, %'] = (100 * (worker.cpuMs() - cpuMs)) / WATCH_MS;
    const recoveredAt = now();
    await targets.recover('troubled');
    row['recovery, s'] = seconds((await finished('troubled', BACKLOG)).lastAt - recoveredAt);
  } else if (troubled) {
    const { lastAt, peak } = await finished('troubled', BACKLOG);
    Object.assign(row, {
      'backlog done, s': seconds(lastAt - startedAt),
      'most calls at once': peak,
    });
  }
  return { ...row, 'peak MiB': worker.peakMib() };
}

const rows = {};
for (const name of chosen(Object.keys(SCENARIOS))) {
  for (const driver of chosen(DRIVERS)) {
    rows[`${name}, ${driver}`] = await withRig((rig) => measure(rig, driver, SCENARIOS[name]));
  }
}
console.table(rows);
