import type { IncomingMessage } from 'node:http';
import { Controller, Get, Header, Req, ServiceUnavailableException } from '@nestjs/common';
import { Access, refusalOf } from './access.js';
import { Service } from './service.js';

@Access('probe')
@Controller()
export class ProbesController {
  constructor(private readonly service: Service) {}

  @Get('ping')
  @Header('content-type', 'text/plain')
  ping(): string {
    return 'pong';
  }

  @Get('ready')
  ready(@Req() request: IncomingMessage): { ready: true } {
    const problem = this.problem();
    if (problem === undefined) return { ready: true };
    const mayKnow = !refusalOf(request, this.service.settings.server);
    throw new ServiceUnavailableException(mayKnow ? problem : 'Not ready');
  }

  /** A worker that is draining has stopped consuming. */
  private problem(): string | undefined {
    const { workers, broker } = this.service;
    const idle = workers.filter((worker) => !worker.isConsuming).map(({ options }) => options.name);
    return broker.problem ?? (idle.length > 0 ? `Not consuming: ${idle.join(', ')}` : undefined);
  }
}
