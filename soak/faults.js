import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from 'amqplib';

/**
 * Each fault resolves when its cause is over, and the time to recover counts from then. `after`
 * runs once the workers have recovered. One that is `atRest` strikes before its round's jobs.
 */
export const FAULTS = {
  'kill a worker': {
    async strike({ site, pick }) {
      const worker = pick(site.workers);
      await worker.stop('SIGKILL');
      worker.start();
    },
  },
  'kill every worker': {
    async strike({ site }) {
      await Promise.all(site.workers.map((worker) => worker.stop('SIGKILL')));
      for (const worker of site.workers) worker.start();
    },
  },
  SIGTERM: {
    async strike({ site, pick }) {
      const worker = pick(site.workers);
      const code = await worker.stop('SIGTERM');
      if (code !== 0) throw new Error(`A worker answered SIGTERM with exit code ${code}`);
      worker.start();
    },
  },
  'kill the broker': {
    async strike({ site }) {
      await site.nodes[0].kill();
      await site.nodes[0].start();
    },
  },
  'cut the links': {
    async strike({ site, random }) {
      for (const link of site.links) link.down();
      await sleep(random() * 1000);
      for (const link of site.links) link.restore();
    },
  },
  'silence a link': {
    async strike({ site, pick, until }) {
      const link = pick(site.links);
      link.silence();
      await until('a worker to notice the silence', async () => !(await site.isReady()));
      link.restore();
    },
  },
  'raise an alarm': {
    async strike({ site }) {
      await site.nodes[0].ctl('set_vm_memory_high_watermark', '0.000001');
      await sleep(1000);
      await site.nodes[0].ctl('set_vm_memory_high_watermark', '0.4');
    },
  },
  // Deleting a queue destroys what is in it, so every earlier job is accounted for first.
  'delete the queues': {
    atRest: true,
    async strike({ site, retryDelayMs }) {
      const { api, success, callbacks, dead } = site.queues;
      const connection = await connect(site.nodes[0].url);
      const channel = await connection.createChannel();
      for (const queue of [api, success, callbacks, dead, `${api}.wait.${retryDelayMs}ms`]) {
        await channel.deleteQueue(queue);
      }
      await connection.close();
    },
  },
  // The nodes take turns, and the work must go on while each is away.
  'lose a node': {
    strike: ({ site, round }) => site.nodes[round % site.nodes.length].kill(),
    after: ({ site, round }) => site.nodes[round % site.nodes.length].start(),
  },
};
