import { Controller, Get, Header } from '@nestjs/common';
import { prometheusContentType } from 'prom-client';
import { Metrics } from '../telemetry/metrics.js';
import { Access } from './access.js';
import { Service } from './service.js';

@Controller('metrics')
@Access('metrics')
export class MetricsController {
  private readonly metrics: Metrics;

  constructor({ broker, events, workers, settings: { consumers } }: Service) {
    this.metrics = new Metrics({ broker, events, workers, consumers });
  }

  @Get()
  @Header('content-type', prometheusContentType)
  scrape(): Promise<string> {
    return this.metrics.scrape();
  }
}
