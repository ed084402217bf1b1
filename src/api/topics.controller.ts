import type { IncomingMessage } from 'node:http';
import { BadRequestException, Controller, HttpCode, Post, Req } from '@nestjs/common';
import { JsonDocument } from '../job/json-document.js';
import { Catalogue, TopicError } from '../topics/catalogue.js';
import { parseTicketRequest } from '../topics/ticket-request.js';
import { Tickets } from '../topics/tickets.js';
import { readBody } from './read-body.js';

const MAX_REQUEST_BYTES = 64 * 1024;

@Controller('topics')
export class TopicsController {
  constructor(
    private readonly catalogue: Catalogue,
    private readonly tickets: Tickets,
  ) {}

  @Post('tickets')
  @HttpCode(200)
  async issue(@Req() request: IncomingMessage): Promise<{ ticket: string; expires_at: string }> {
    const { value } = JsonDocument.parse(await readBody(request, MAX_REQUEST_BYTES));
    try {
      const claims = parseTicketRequest(value, this.catalogue, Date.now());
      const ticket = await this.tickets.issue(claims);
      return { ticket, expires_at: new Date(claims.expiresAtMs).toISOString() };
    } catch (error) {
      throw error instanceof TopicError ? new BadRequestException(error.message) : error;
    }
  }
}
