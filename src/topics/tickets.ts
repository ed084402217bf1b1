import { createHmac, scrypt, timingSafeEqual } from 'node:crypto';
import { promisify } from 'node:util';
import type { Grant } from './catalogue.js';

const VERSION = 'v1';

export interface Claims extends Required<Grant> {
  readonly expiresAtMs: number;
}

/** Signed grants. Nothing is stored, so every worker with the same token accepts them. */
export class Tickets {
  private key: Promise<Buffer> | undefined;

  constructor(private readonly token = '') {}

  async issue(claims: Claims): Promise<string> {
    return this.sign(Buffer.from(JSON.stringify(claims)).toString('base64url'));
  }

  /** Undefined if the ticket has expired or was not issued under this token. */
  async read(ticket: string, nowMs: number): Promise<Grant | undefined> {
    const [, payload = ''] = ticket.split('.');
    const [given, expected] = [Buffer.from(ticket), Buffer.from(await this.sign(payload))];
    if (given.length !== expected.length || !timingSafeEqual(given, expected)) return undefined;
    try {
      const claims = JSON.parse(Buffer.from(payload, 'base64url').toString()) as Claims;
      return nowMs < claims.expiresAtMs ? claims : undefined;
    } catch {
      // Without a token, anyone can sign anything.
      return undefined;
    }
  }

  private async sign(payload: string): Promise<string> {
    // A slow derivation, because every page that holds a ticket can test guesses at the token.
    this.key ??= promisify(scrypt)(this.token, 'queuepro.tickets', 32) as Promise<Buffer>;
    const signed = `${VERSION}.${payload}`;
    const hmac = createHmac('sha256', await this.key).update(signed);
    return `${signed}.${hmac.digest('base64url')}`;
  }
}
