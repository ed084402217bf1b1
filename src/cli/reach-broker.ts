import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { openBroker } from '../broker/open-broker.js';
import type { BrokerOptions, RabbitMqOptions } from '../broker/options.js';
import { withoutCredentials } from '../broker/rabbitmq/failures.js';
import { errorMessage } from '../error-message.js';
import { silentLog } from '../log.js';

const PATIENCE_MS = 6000;
const POLL_MS = 20;

/** Each node of the broker, without credentials. */
export function brokerAddresses(options: BrokerOptions): string[] {
  return options.driver === 'embedded'
    ? [`embedded, in ${resolve(options.dataDir)}`]
    : options.urls.map(withoutCredentials);
}

/** For each address, why it cannot be used, or undefined. It creates no file and no queue. */
export async function reachBroker(options: BrokerOptions): Promise<(string | undefined)[]> {
  if (options.driver === 'embedded') return [folderProblem(resolve(options.dataDir))];
  return Promise.all(options.urls.map((url) => nodeProblem({ ...options, urls: [url] })));
}

function folderProblem(path: string): string | undefined {
  if (!existsSync(path) && dirname(path) !== path) return folderProblem(dirname(path));
  try {
    if (!statSync(path).isDirectory()) return `${path} is not a folder`;
    accessSync(path, constants.R_OK | constants.W_OK | constants.X_OK);
    return undefined;
  } catch (error) {
    return errorMessage(error);
  }
}

async function nodeProblem(options: RabbitMqOptions): Promise<string | undefined> {
  // The driver tries for ever, and warns when its first attempt has failed.
  let hasFailed = false;
  const broker = await openBroker(options, { ...silentLog, warn: () => (hasFailed = true) });
  const deadlineMs = Date.now() + PATIENCE_MS;
  while (broker.problem && !hasFailed && Date.now() < deadlineMs) await sleep(POLL_MS);
  const { problem } = broker;
  await broker.close();
  return problem;
}
