import { STATUS_CODES } from 'node:http';
import { type ArgumentsHost, Catch, type ExceptionFilter } from '@nestjs/common';
import type { Request, Response } from 'express';
import { InvalidSelectionError } from '../admin/dead-letter-filter.js';
import { TooLargeError } from '../admin/job-batch.js';
import { BrokerUnavailableError } from '../broker/broker.js';
import { UnknownConsumerError } from '../client/enqueue.js';
import { errorMessage } from '../error-message.js';
import { InvalidJobError } from '../job/job.js';
import { Service } from './service.js';

/** Gives every failure one shape: `{ statusCode, error, message }`. */
@Catch()
export class ErrorFilter implements ExceptionFilter {
  constructor(private readonly service: Service) {}

  catch(error: unknown, host: ArgumentsHost): void {
    const { method, path } = host.switchToHttp().getRequest<Request>();
    const response = host.switchToHttp().getResponse<Response>();
    const known = statusOf(error);
    if (!known) this.service.log.error({}, `${method} ${path} failed: ${errorMessage(error)}`);
    if (response.headersSent) {
      response.destroy();
      return;
    }
    const statusCode = known ?? 500;
    const message = known ? errorMessage(error) : 'QueuePro failed on this request; see its log';
    if (statusCode === 401) response.set('www-authenticate', 'Bearer');
    response.status(statusCode).type('json');
    response.json({ statusCode, error: STATUS_CODES[statusCode], message });
  }
}

function statusOf(error: unknown): number | undefined {
  if (error instanceof TooLargeError) return 413;
  if (error instanceof InvalidJobError || error instanceof InvalidSelectionError) return 400;
  if (error instanceof UnknownConsumerError) return 404;
  if (error instanceof BrokerUnavailableError) return 503;
  // The errors of Nest, Express and raw-body carry their own.
  const { status } = Object(error) as { status?: unknown };
  return typeof status === 'number' ? status : undefined;
}
