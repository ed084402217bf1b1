import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { loadSettings } from '../dist/config/load.js';
import { queuesOf } from '../dist/consumer/queues.js';
import { silentLog } from '../dist/log.js';
import { connectBroker } from '../dist/nest/connect-broker.js';
import { startLinkProxy } from '../test/support/link-proxy.js';
import { startRabbitMq } from '../test/support/rabbitmq-node.js';
import { createWorker } from './worker.js';

const NODE_COUNT = { embedded: 0, rabbitmq: 1, cluster: 3 };
// As docs/rabbitmq.md advises: otherwise a lost node can hold a wait queue for minutes.
const CLUSTER_CONFIG = '[{rabbit, [{dead_letter_worker_publisher_confirm_timeout, 5000}]}].';

/** A private broker, workers that have yet to start, and a client that no link fault touches. */
export class Site {
  directory = mkdtempSync(join(process.env.QUEUEPRO_TEST_RUN_DIR ?? tmpdir(), 'queuepro-soak-'));
  nodes = [];
  /** One for each worker of a single RabbitMQ. */
  links = [];
  workers = [];

  /** `kind` is `embedded`, `rabbitmq` or `cluster`. */
  async open(kind, workerCount, consumer) {
    const { nodes, directory } = this;
    const advancedConfig = kind === 'cluster' ? CLUSTER_CONFIG : undefined;
    while (nodes.length < NODE_COUNT[kind]) {
      nodes.push(await startRabbitMq({ join: nodes[0], advancedConfig }));
    }
    const urls = nodes.map(({ url }) => url);
    const configOf = (url) => ({
      broker:
        kind === 'embedded'
          ? { url: 'embedded', data_dir: join(directory, 'data') }
          : { url, queue_type: kind === 'cluster' ? 'quorum' : 'classic' },
      'soak-consumer': consumer,
    });
    for (let index = 0; index < workerCount; index++) {
      if (kind === 'rabbitmq') this.links.push(await startLinkProxy(urls[0]));
      const url = this.links[index]?.url ?? [...urls.slice(index), ...urls.slice(0, index)];
      this.workers.push(await createWorker(directory, `worker-${index + 1}`, configOf(url)));
    }
    const settings = loadSettings((await createWorker(directory, 'client', configOf(urls))).file);
    this.queues = queuesOf(settings.consumers[0]);
    this.client = await connectBroker(settings, silentLog);
  }

  /** Resolves once the broker has confirmed them all. */
  enqueue(jobs) {
    const to = { queue: this.queues.api };
    const bodies = jobs.map((job) => Buffer.from(JSON.stringify(job)));
    return this.client.publish(bodies.map((body) => ({ to, body, headers: {}, properties: {} })));
  }

  async isReady() {
    return (await Promise.all(this.workers.map((worker) => worker.isReady()))).every(Boolean);
  }

  async close({ keepLogs = false } = {}) {
    await Promise.all(this.workers.map((worker) => worker.stop('SIGKILL')));
    await this.client?.close();
    await Promise.all(this.links.map((link) => link.close()));
    for (const node of this.nodes.toReversed()) await node.stop();
    if (!keepLogs) rmSync(this.directory, { recursive: true, force: true });
  }
}
