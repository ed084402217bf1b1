import { mkdtempSync, rmSync } from 'node:fs';
import { constants, tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Message } from '../broker/broker.js';
import { consumerNamed, enqueue, prepareJob } from '../client/enqueue.js';
import { settingsFrom } from '../config/load.js';
import type { TryEvent } from '../consumer/events.js';
import { queuesOf } from '../consumer/queues.js';
import { formatDuration } from '../job/duration.js';
import type { JobInput } from '../job/job.js';
import { JsonDocument, jsonObject } from '../job/json-document.js';
import { silentLog } from '../log.js';
import { Engine } from '../nest/engine.js';
import { type DemoPartner, startDemoPartner } from './demo-partner.js';
import { CommandError, EXIT } from './exit-codes.js';
import { startService } from './service.js';
import { print } from './terminal.js';

const PATIENCE_MS = 30_000;

const WHAT_NEXT = `
Both jobs are accounted for. Next, with a job of your own:

  queuepro start             the service; its dashboard is at http://127.0.0.1:7420
  queuepro enqueue job.json  where job.json holds {"url": "https://...", "body": {...}}
  queuepro status            what is waiting, done and dead

In a checkout, queuepro is "node dist/main.js"; in a project that has installed it, "npx queuepro".`;

/** The real service on a broker of its own. It reads no file and no environment variable. */
export async function demo(): Promise<number> {
  const folder = temporaryFolder();
  const config = {
    broker: { url: 'embedded', data_dir: folder },
    server: { port: 0 },
    'demo-consumer': { x_delay: 400, max_tries: 3 },
  };
  const partner = await startDemoPartner();
  const app = await startService(settingsFrom(config, {}), silentLog);
  try {
    await tellStory(app.get(Engine), partner);
  } finally {
    await app.close();
    partner.close();
  }
  await print(WHAT_NEXT);
  return EXIT.ok;
}

async function tellStory(engine: Engine, { url, answers }: DemoPartner): Promise<void> {
  const { broker, events, settings } = engine;
  const consumer = consumerNamed(settings.consumers, 'demo');
  const queues = queuesOf(consumer);
  let lastTry: TryEvent | undefined;
  events.on('try', (event) => void print(`   ${describeTry((lastTry = event), url)}`));
  const send = async (title: string, job: JobInput): Promise<void> => {
    await print(`\n${title}\n   ${JSON.stringify(job)}\n`);
    await enqueue(broker, [prepareJob(consumer, JsonDocument.parse(jsonObject(job)))]);
  };
  const firstIn = async (queue: string): Promise<Message | undefined> => {
    let first: Message | undefined;
    await broker.scan(queue, (message) => ((first = message), 'stop'));
    return first;
  };
  const expectAnswers = (path: string, statuses: string): void => {
    const got = answers.get(path)?.join(', ') ?? 'none';
    if (got !== statuses) throw new CommandError(`Expected ${statuses} from ${path}, got ${got}`);
  };

  await print(`QueuePro is running on its embedded broker, and a flaky partner at ${url}.`);
  await print('Here a job has 3 tries, 400ms apart. The default is 5, two minutes apart.');

  await send('1. The partner fails twice, then recovers. The job asks for a callback.', {
    url: `${url}/members`,
    body: { plan: 'gold' },
    callback_data: { url: `${url}/hooks/member` },
  });
  const result = await until('a result', () => firstIn(queues.success));
  await until('the callback', () => lastTry?.stage === 'callback' && lastTry.outcome === 'success');
  expectAnswers('/members', '503, 503, 200');
  expectAnswers('/hooks/member', '200');
  const { tries, response } = JSON.parse(result.body.toString()) as {
    tries: number;
    response: { body: unknown };
  };
  await print(`\n   On the success queue after ${tries} tries: ${JSON.stringify(response.body)}`);

  await send('2. The partner never recovers.', { url: `${url}/invoices`, body: { total: 120 } });
  const { headers } = await until('a dead letter', () => firstIn(queues.dead));
  expectAnswers('/invoices', '500, 500, 500');
  await print(`\n   On the dead queue, ready to replay: ${String(headers['x-queuepro-reason'])}`);
}

function describeTry(event: TryEvent, partnerUrl: string): string {
  const { stage, target, outcome, status, reason, retryInMs = 0 } = event;
  const label = stage === 'call' ? `try ${event.try} of ${event.maxTries}` : stage;
  const ending = {
    success: `succeeded: HTTP ${status}`,
    retry: `failed: ${reason}; retrying in ${formatDuration(retryInMs)}`,
    dead: `failed: ${reason}; given up`,
  }[outcome];
  return `${label.padEnd(10)}  ${target.replace(partnerUrl, '').padEnd(18)}  ${ending}`;
}

async function until<T>(what: string, look: () => T | Promise<T>): Promise<NonNullable<T>> {
  const deadlineMs = Date.now() + PATIENCE_MS;
  while (Date.now() < deadlineMs) {
    const found = await look();
    if (found) return found;
    await sleep(25);
  }
  throw new CommandError(`The demo waited ${formatDuration(PATIENCE_MS)} in vain for ${what}`);
}

/** Removed however the process ends, Ctrl-C included. */
function temporaryFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'queuepro-demo-'));
  process.once('exit', () => rmSync(folder, { recursive: true, force: true }));
  for (const signal of ['SIGINT', 'SIGTERM'] as const) {
    process.once(signal, () => process.exit(128 + constants.signals[signal]));
  }
  return folder;
}
