import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll } from '@jest/globals';
import { describeWhen } from './optional.js';
import { deleteDeclaredQueues, noteDeclaredQueues } from './rabbitmq-leftovers.js';
import { rabbitMqInstalled, startRabbitMq } from './rabbitmq-node.js';
import { waitFor } from './wait-for.js';

export { freePort, startRabbitMq } from './rabbitmq-node.js';

export const START_TIMEOUT_MS = 150_000;

const NEED = 'RabbitMQ (rabbitmq-server) to be installed';
const givenUrl = process.env.QUEUEPRO_TEST_RABBITMQ_URL;
let sharedUrl = givenUrl;
const suffixes = [];

/** For suites that start a node of their own. */
export const describeOwnRabbitMq = describeWhen(rabbitMqInstalled, NEED);

/** For suites that use `rabbitMqUrl()`: one broker for the whole run, started by the first. */
export function describeRabbitMq(title, body) {
  describeWhen(givenUrl || rabbitMqInstalled, NEED)(title, () => {
    beforeAll(async () => {
      sharedUrl ||= await startOrJoin();
      await noteDeclaredQueues(sharedUrl, (name) => suffixes.some((each) => name.includes(each)));
    }, START_TIMEOUT_MS);
    body();
    afterAll(() => sharedUrl && deleteDeclaredQueues(sharedUrl), START_TIMEOUT_MS);
  });
}

/** Known inside the tests and hooks of `describeRabbitMq`. */
export function rabbitMqUrl() {
  if (!sharedUrl) throw new Error('Call rabbitMqUrl() in a test or hook of describeRabbitMq.');
  return sharedUrl;
}

/** Queues whose names contain one are deleted after their `describeRabbitMq`. */
export function uniqueName(prefix = 'test') {
  suffixes.push(randomBytes(5).toString('hex'));
  return `${prefix}_${suffixes.at(-1)}`;
}

async function startOrJoin() {
  const folder = join(process.env.QUEUEPRO_TEST_RUN_DIR, 'shared-rabbitmq');
  const file = join(folder, 'outcome.json');
  if (claim(folder)) {
    const outcome = await startRabbitMq().then(
      ({ url }) => ({ url }),
      (error) => ({ error: error.message }),
    );
    writeFileSync(`${file}.part`, JSON.stringify(outcome));
    renameSync(`${file}.part`, file);
  }
  await waitFor(() => existsSync(file), { timeoutMs: START_TIMEOUT_MS, what: 'RabbitMQ to start' });
  const { url, error } = JSON.parse(readFileSync(file, 'utf8'));
  if (error) throw new Error(error);
  return url;
}

/** Of several test processes, exactly one makes the folder. */
function claim(folder) {
  try {
    mkdirSync(folder);
    return true;
  } catch (error) {
    if (error.code !== 'EEXIST') throw error;
    return false;
  }
}
