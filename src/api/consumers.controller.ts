import { Controller, Get } from '@nestjs/common';
import { worstHosts } from '../admin/hosts.js';
import type { ConsumerOverview, Overview } from '../admin/overview.js';
import { RateMeter, type Rates } from '../admin/rates.js';
import { type ConsumerStatus, isUnread } from '../admin/status.js';
import { Depths } from './depths.js';
import { Service } from './service.js';

const UNKNOWN_DEPTHS = {
  ready: null,
  waiting: null,
  set_aside: null,
  callbacks: null,
  results: null,
  result_readers: null,
  dead: null,
};

@Controller('consumers')
export class ConsumersController {
  private readonly meters: Map<string, RateMeter>;

  constructor(
    private readonly service: Service,
    private readonly depths: Depths,
  ) {
    this.meters = new Map(service.settings.consumers.map(({ name }) => [name, new RateMeter()]));
    const count = (consumer: string, kind: keyof Rates): void =>
      this.meters.get(consumer)?.count(kind, performance.now());
    service.events.on('deadLetter', ({ consumer }) => count(consumer, 'dead_letters'));
    service.events.on('try', ({ consumer, outcome }) => {
      if (outcome !== 'dead') count(consumer, outcome === 'success' ? 'successes' : 'retries');
    });
  }

  @Get()
  async overview(): Promise<Overview> {
    const { broker, settings } = this.service;
    const { statuses, problem } = await this.depths.read();
    return {
      broker: { description: broker.description, problem: broker.problem ?? problem ?? null },
      consumers: settings.consumers.map(({ name }, at) => this.overviewOf(name, statuses?.[at])),
    };
  }

  private overviewOf(name: string, status: ConsumerStatus | undefined): ConsumerOverview {
    const worker = this.service.workers.find(({ options }) => options.name === name);
    return {
      ...(status ?? { name, ...UNKNOWN_DEPTHS }),
      unread: status !== undefined && isUnread(status),
      consuming: worker?.isConsuming ?? false,
      rates: this.meters.get(name)!.rates(performance.now()),
      hosts: worstHosts(worker?.hosts ?? []),
    };
  }
}
