import { Controller, Get, Header, ServiceUnavailableException } from '@nestjs/common';
import { Service } from './service.js';

@Controller()
export class ProbesController {
  constructor(private readonly service: Service) {}

  @Get('ping')
  @Header('content-type', 'text/plain')
  ping(): string {
    return 'pong';
  }

  @Get('ready')
  ready(): { ready: true } {
    const { workers, broker } = this.service;
    if (workers.every((worker) => worker.isConsuming) && !broker.problem) return { ready: true };
    throw new ServiceUnavailableException('Not every consumer is consuming');
  }
}
