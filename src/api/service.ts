import type { Broker } from '../broker/broker.js';
import type { Settings } from '../config/settings.js';
import type { ConsumerEvents } from '../consumer/events.js';
import type { Worker } from '../consumer/worker.js';
import type { Log } from '../log.js';

/** The running process, as the API sees it. A class, so that Nest can inject it. */
export abstract class Service {
  abstract readonly settings: Settings;
  abstract readonly broker: Broker;
  abstract readonly workers: readonly Worker[];
  abstract readonly events: ConsumerEvents;
  abstract readonly log: Log;
}
