import { type IncomingMessage, type Server, STATUS_CODES } from 'node:http';
import type { Duplex } from 'node:stream';
import { type BeforeApplicationShutdown, Injectable, type OnModuleInit } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import { errorMessage } from '../error-message.js';
import { Catalogue } from '../topics/catalogue.js';
import type { Gateway } from '../topics/gateway.js';
import { Tickets } from '../topics/tickets.js';
import { Service } from './service.js';
import { admit } from './topics-access.js';

/** Serves `/ws`. The WebSocket code is loaded when the first client is admitted. */
@Injectable()
export class TopicsUpgrade implements OnModuleInit, BeforeApplicationShutdown {
  private gateway: Promise<Gateway> | undefined;
  private stopping = false;

  constructor(
    private readonly adapterHost: HttpAdapterHost,
    private readonly service: Service,
    private readonly catalogue: Catalogue,
    private readonly tickets: Tickets,
  ) {}

  onModuleInit(): void {
    const server = this.adapterHost.httpAdapter.getHttpServer() as Server;
    server.on('upgrade', (request: IncomingMessage, socket: Duplex, head: Buffer) => {
      const url = URL.parse(request.url ?? '', 'http://localhost');
      if (url?.pathname !== '/ws') return serveWithoutUpgrade(server, request, socket, head);
      // Node has taken its own error listener off the socket.
      socket.on('error', () => socket.destroy());
      this.open(request, socket, head, url.searchParams.get('ticket')).catch((error: unknown) => {
        this.service.log.error({ error: errorMessage(error) }, 'Could not open a WebSocket');
        socket.destroy();
      });
    });
  }

  async beforeApplicationShutdown(): Promise<void> {
    this.stopping = true;
    await (await this.gateway)?.close();
  }

  private async open(
    request: IncomingMessage,
    socket: Duplex,
    head: Buffer,
    ticket: string | null,
  ): Promise<void> {
    const { settings, broker, log } = this.service;
    const grant = await admit(request, ticket, settings.server, this.tickets);
    if ('status' in grant) return refuse(socket, grant.status, grant.message);
    if (this.stopping) return refuse(socket, 503, 'This worker is stopping');
    const gateway = await (this.gateway ??= import('../topics/gateway.js').then(
      ({ Gateway }) => new Gateway(this.catalogue, broker, log),
    ));
    if (gateway.isFull) return refuse(socket, 503, 'This worker has no room for more WebSockets');
    gateway.accept(request, socket, head, grant);
  }
}

function refuse(socket: Duplex, status: number, message: string): void {
  const body = JSON.stringify({ statusCode: status, message });
  const lines = [
    `HTTP/1.1 ${status} ${STATUS_CODES[status]}`,
    'Connection: close',
    'Content-Type: application/json',
    `Content-Length: ${Buffer.byteLength(body)}`,
    ...(status === 401 ? ['WWW-Authenticate: Bearer'] : []),
  ];
  socket.end(`${lines.join('\r\n')}\r\n\r\n${body}`, () => socket.destroy());
}

/**
 * Node hands every request with an `Upgrade` header to the upgrade listener, and Java's HttpClient
 * offers `h2c` on ordinary calls. Such a request goes back to the server without the offer.
 */
function serveWithoutUpgrade(
  server: Server,
  { method, url, httpVersion, headersDistinct }: IncomingMessage,
  socket: Duplex,
  head: Buffer,
): void {
  const headers = Object.entries(headersDistinct)
    .filter(([name]) => name !== 'upgrade')
    .flatMap(([name, values = []]) => values.map((value) => `${name}: ${value}\r\n`));
  const start = `${method} ${url} HTTP/${httpVersion}\r\n${headers.join('')}\r\n`;
  socket.unshift(Buffer.concat([Buffer.from(start, 'latin1'), head]));
  server.emit('connection', socket);
}
