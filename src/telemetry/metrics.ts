import { type ConsumerStatus, consumerStatus } from '../admin/status.js';
import type { Broker } from '../broker/broker.js';
import type { ConsumerEvents } from '../consumer/events.js';
import type { ConsumerOptions } from '../consumer/options.js';
import type { Worker } from '../consumer/worker.js';
import { within } from '../within.js';
import { prometheusText } from './metrics-family.js';
import { brokerFamilies, processFamilies, workerFamilies } from './metrics-gauges.js';
import { Tally } from './metrics-tally.js';

/** Well under the 10 seconds that Prometheus waits for a scrape by default. */
const BROKER_PATIENCE_MS = 2000;

export interface MetricSources {
  readonly broker: Broker;
  readonly events: ConsumerEvents;
  readonly workers: readonly Worker[];
  /** Those that this process only produces for as well. */
  readonly consumers: readonly ConsumerOptions[];
}

/** One process's Prometheus metrics. It counts from its creation on. */
export class Metrics {
  private readonly tally: Tally;
  private asking: Promise<ConsumerStatus[] | undefined> | undefined;

  constructor(private readonly sources: MetricSources) {
    const names = sources.consumers.map(({ name }) => name);
    this.tally = new Tally(sources.events, names);
  }

  async scrape(): Promise<string> {
    return prometheusText([
      ...brokerFamilies(await this.statuses()),
      ...workerFamilies(this.sources.workers),
      ...this.tally.families(),
      ...processFamilies(),
    ]);
  }

  /** Undefined if the broker is down. Scrapes share a question, so none pile up on a silent one. */
  private async statuses(): Promise<ConsumerStatus[] | undefined> {
    const { broker, consumers, workers } = this.sources;
    if (broker.problem) return undefined;
    this.asking ??= Promise.all(
      consumers.map((options) => consumerStatus(broker, options, workers)),
    )
      .catch(() => undefined)
      .finally(() => (this.asking = undefined));
    return within(BROKER_PATIENCE_MS, this.asking, () => undefined);
  }
}
