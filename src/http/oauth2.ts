import type { CallResponse } from '../job/response.js';
import { within } from '../within.js';
import { basicAuthorization } from './basic.js';
import { timedOut } from './call-error.js';
import { msSince } from './deadline.js';
import type { Authentication } from './options.js';
import type { CallError, CallOutcome } from './outcome.js';
import { USER_AGENT, type Sender, type TlsIdentity, type WireRequest } from './request.js';

type OAuth2Options = Extract<Authentication, { type: 'oauth2' }>;

const RENEW_EARLY_MS = 30_000;
/** Calls share a token request, so one call's short timeout must not end it for the others. */
const MIN_TOKEN_TIMEOUT_MS = 10_000;
const MAX_TOKEN_RESPONSE_BYTES = 256 * 1024;
/** A slow call's answer may echo a token that has been replaced since. */
const REMEMBERED_TOKENS = 16;
/** Only the standard codes are quoted, since other text may echo the secret. */
const ERROR_CODE =
  /"((?:invalid_(?:request|client|grant|scope)|unauthorized_client|unsupported_grant_type))"/;

function readGrant(response: CallResponse): { token: string; lifetimeMs: number } | undefined {
  try {
    const grant = JSON.parse(response.text) as Record<string, unknown>;
    const token = grant.access_token;
    if (typeof token !== 'string' || !/^[ -~]+$/.test(token)) return undefined;
    const seconds = Number(grant.expires_in ?? NaN);
    return { token, lifetimeMs: Number.isNaN(seconds) ? Infinity : seconds * 1000 };
  } catch {
    return undefined;
  }
}

/** Sends requests with a token from the client credentials grant. */
export class OAuth2Sender implements Sender {
  private readonly clientAuthorization: string;
  private recentTokens: string[] = [];
  private current: { token: string; renewAtMs: number } | undefined;
  private renewal: Promise<string | CallError> | undefined;

  constructor(
    private readonly options: OAuth2Options,
    private readonly sender: Sender,
    private readonly tls: TlsIdentity | undefined,
  ) {
    // RFC 6749, 2.3.1: both are URL-encoded before they are joined.
    const { clientId, clientSecret } = options;
    this.clientAuthorization = basicAuthorization(
      encodeURIComponent(clientId),
      encodeURIComponent(clientSecret),
    );
  }

  get secrets(): readonly string[] {
    return [this.options.clientSecret, ...this.recentTokens];
  }

  /** A 401 may mean that the token was revoked, so it gets one repeat with a new token. */
  async send(request: WireRequest): Promise<CallOutcome> {
    const startedAtMs = performance.now() - request.spentMs;
    const outcome = await this.sendWithToken(request, startedAtMs);
    return outcome.response?.status === 401 ? this.sendWithToken(request, startedAtMs) : outcome;
  }

  private async sendWithToken(request: WireRequest, startedAtMs: number): Promise<CallOutcome> {
    const token = await this.token(request.timeoutMs, startedAtMs);
    if (typeof token !== 'string') return { error: token };
    const grant = this.current;
    const headers = { ...request.headers, authorization: `Bearer ${token}` };
    const outcome = await this.sender.send({ ...request, headers, spentMs: msSince(startedAtMs) });
    // Another call's 401 may have had it replaced already.
    if (outcome.response?.status === 401 && this.current === grant) this.current = undefined;
    return outcome;
  }

  private token(timeoutMs: number, startedAtMs: number): string | Promise<string | CallError> {
    if (this.current && Date.now() < this.current.renewAtMs) return this.current.token;
    this.renewal ??= this.renew(timeoutMs).finally(() => (this.renewal = undefined));
    return within(timeoutMs - msSince(startedAtMs), this.renewal, () =>
      noToken(timedOut(timeoutMs).message),
    );
  }

  private async renew(timeoutMs: number): Promise<string | CallError> {
    const askedAtMs = Date.now();
    const { response, error } = await this.sender.send(this.tokenRequest(timeoutMs));
    if (error) return noToken(error.message);
    if (response.status >= 300) {
      const code = ERROR_CODE.exec(response.text)?.[1];
      return noToken(`status ${response.status}${code ? ` (${code})` : ''}`);
    }
    const grant = readGrant(response);
    if (!grant) return noToken('its answer has no usable access_token');
    const { token, lifetimeMs } = grant;
    const renewAtMs = askedAtMs + lifetimeMs - Math.min(RENEW_EARLY_MS, lifetimeMs / 2);
    this.current = { token, renewAtMs };
    this.recentTokens = [token, ...this.recentTokens].slice(0, REMEMBERED_TOKENS);
    return token;
  }

  private tokenRequest(timeoutMs: number): WireRequest {
    const { tokenUrl, clientId, clientSecret, clientAuth, scope, audience } = this.options;
    const { origin, pathname, search } = new URL(tokenUrl);
    const form = new URLSearchParams({
      grant_type: 'client_credentials',
      ...(scope && { scope }),
      ...(audience && { audience }),
      ...(clientAuth === 'body' && { client_id: clientId, client_secret: clientSecret }),
    });
    return {
      origin,
      path: pathname + search,
      method: 'POST',
      headers: {
        'user-agent': USER_AGENT,
        accept: 'application/json',
        'content-type': 'application/x-www-form-urlencoded',
        ...(clientAuth === 'basic' && { authorization: this.clientAuthorization }),
      },
      body: Buffer.from(form.toString()),
      tls: this.tls,
      timeoutMs: Math.max(timeoutMs, MIN_TOKEN_TIMEOUT_MS),
      spentMs: 0,
      maxResponseBytes: MAX_TOKEN_RESPONSE_BYTES,
    };
  }
}

function noToken(cause: string): CallError {
  return { kind: 'credential', message: `no token from the token endpoint: ${cause}` };
}
