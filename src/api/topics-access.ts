import type { IncomingMessage } from 'node:http';
import type { ServerOptions } from '../config/settings.js';
import type { Grant } from '../topics/catalogue.js';
import type { Tickets } from '../topics/tickets.js';
import { isCrossSite, type Refusal, refusalOf } from './access.js';

/** What a WebSocket may reach, or why it may not open. */
export async function admit(
  request: IncomingMessage,
  ticket: string | null,
  server: ServerOptions,
  tickets: Tickets,
): Promise<Grant | Refusal> {
  const { origin = '', ...headers } = request.headers;
  if (isCrossSite(request) && !server.allowedOrigins.includes(origin)) {
    return { status: 403, message: "Add this page's origin to server.allowed_origins" };
  }
  // With the origin settled, the API's own rules apply, and a ticket stands in for the token.
  const refusal = refusalOf({ headers }, server);
  if (refusal?.status === 403) return refusal;
  if (ticket === null) {
    return refusal ? { ...refusal, message: `${refusal.message}, or add ?ticket=<ticket>` } : {};
  }
  const message = 'The ticket is wrong or has expired; get one from POST /topics/tickets';
  return (await tickets.read(ticket, Date.now())) ?? { status: 401, message };
}
