import { NestFactory } from '@nestjs/core';
import { queuesOf } from '../../src/consumer/queues.js';
import { settingsFrom } from '../../src/config/load.js';
import { afterTest, brokerConfig, consumerConfig } from '../support/app.js';

export const QUIET = { logger: false, abortOnError: false };

export const hostModule = (parts = {}) => ({ module: class HostModule {}, ...parts });

/** A block for each of `consumers`, which says nothing of `consume` unless its keys do. */
export function configOf(driver, consumers) {
  const blocks = Object.entries(consumers).map(([name, keys]) => [
    `${name}-consumer`,
    consumerConfig({ consume: undefined, ...keys }),
  ]);
  return { broker: brokerConfig(driver), ...Object.fromEntries(blocks) };
}

export async function statsOf(broker, config, name, queue = 'api') {
  const options = settingsFrom(config).consumers.find((each) => each.name === name);
  return broker.stats(queuesOf(options)[queue]);
}

export async function createHost(parts) {
  const app = await NestFactory.create(hostModule(parts), QUIET);
  afterTest(() => app.close());
  return app;
}
