import { DiscoveryService } from '@nestjs/core';
import { loadSettings } from '../config/load.js';
import type { Settings } from '../config/settings.js';
import { BaseConsumer } from '../consumer/base-consumer.js';
import type { Log } from '../log.js';
import { Engine } from '../nest/engine.js';
import { findSubclasses } from '../nest/subclasses.js';
import { createLog } from '../telemetry/create-log.js';
import { EXIT } from './exit-codes.js';
import { loadOwnConsumers } from './own-consumers.js';
import { startService } from './service.js';
import { logStrayErrors } from './stray-errors.js';
import { tuneV8 } from './tune-v8.js';

/** Runs until SIGINT or SIGTERM, then drains. A second signal ends the process at once. */
export async function start({ config }: { config?: string }): Promise<number> {
  tuneV8();
  const settings = loadSettings(config);
  const log = createLog(settings.log);
  logStrayErrors(log);
  const signalled = nextSignal();
  const app = await startService(settings, log, await loadOwnConsumers());
  warnOfUnusedSubclasses(findSubclasses(app.get(DiscoveryService)), settings, log);
  log.info({}, `${await signalled}: finishing the calls that have started`);
  const drained = await app.get(Engine).drain();
  await app.close();
  log.info({}, 'Stopped');
  return drained ? EXIT.ok : EXIT.failed;
}

/** An empty subclass, like the one that ships, is not missed. */
function warnOfUnusedSubclasses(
  subclasses: Map<string, BaseConsumer>,
  { consumers }: Settings,
  log: Log,
): void {
  for (const [name, subclass] of subclasses) {
    if (consumers.some((each) => each.name === name) || isEmpty(subclass)) continue;
    log.warn(
      { consumer: name },
      `${subclass.constructor.name} takes no jobs: the configuration has no ${name}-consumer block`,
    );
  }
}

function isEmpty(subclass: BaseConsumer): boolean {
  const prototype = Object.getPrototypeOf(subclass) as object;
  const members = [...Object.keys(subclass), ...Object.getOwnPropertyNames(prototype)];
  return (
    Object.getPrototypeOf(prototype) === BaseConsumer.prototype &&
    members.every((member) => member === 'constructor')
  );
}

function nextSignal(): Promise<NodeJS.Signals> {
  return new Promise((resolve) => {
    const heard = (signal: NodeJS.Signals): void => {
      resolve(signal);
      // npm passes on the Ctrl-C that the terminal has already sent, which is not a second one.
      setTimeout(() => process.off('SIGINT', heard).off('SIGTERM', heard), 1000).unref();
    };
    process.on('SIGINT', heard).on('SIGTERM', heard);
  });
}
