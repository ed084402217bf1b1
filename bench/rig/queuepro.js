import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadSettings } from '../../dist/config/load.js';
import { queuesOf } from '../../dist/consumer/queues.js';
import { silentLog } from '../../dist/log.js';
import { connectBroker } from '../../dist/nest/connect-broker.js';
import { freePort, startRabbitMq } from '../../test/support/rabbitmq-node.js';
import { launch, pathOf, until } from './rig.js';
import { usageOf } from './usage.js';

export const DRIVERS = ['rabbitmq', 'embedded'];

export async function ownRabbitMq(rig) {
  const node = await startRabbitMq();
  rig.after(() => node.stop());
  return { url: node.url, ...usageOf(node.pid()) };
}

/** A fresh broker with the `membership` consumer at its defaults, but for `consumer`. */
export async function setUpQueuePro(rig, driver, consumer = {}, more = {}) {
  const file = join(rig.directory, 'application.yml');
  const server = driver === 'embedded' ? undefined : await ownRabbitMq(rig);
  const port = await freePort();
  const config = {
    broker: { url: server?.url ?? driver, data_dir: rig.directory },
    server: { port },
    'membership-consumer': consumer,
    ...more,
  };
  writeFileSync(file, JSON.stringify(config));
  const settings = loadSettings(file);
  const broker = await connectBroker(settings, silentLog);
  rig.after(() => broker.close());
  const queues = queuesOf(settings.consumers[0]);
  const api = `http://127.0.0.1:${port}`;
  const message = (job) => ({
    to: { queue: queues.api },
    body: Buffer.from(JSON.stringify(job)),
    headers: {},
    properties: {},
  });
  return {
    file,
    api,
    server,
    broker,
    queues,
    publish: (jobs) => broker.publish(jobs.map(message)),
    results: async () => (await broker.stats(queues.success)).ready,
    start: (env, args = [pathOf('../dist/main.js'), 'start']) =>
      launch(rig, process.execPath, args, env),
    ready: () =>
      until(() =>
        fetch(`${api}/ready`).then(
          ({ ok }) => ok,
          () => false,
        ),
      ),
  };
}
