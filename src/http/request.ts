import type { SecureContext } from 'node:tls';
import type { CallOutcome } from './outcome.js';

export const USER_AGENT = 'QueuePro';

/** A client certificate, a private CA or both. Connections are shared only under one name. */
export interface TlsIdentity {
  readonly name: string;
  readonly context: SecureContext;
}

export interface TimeLimit {
  readonly timeoutMs: number;
  /** The part of the timeout that went on earlier steps, such as getting a token. */
  readonly spentMs: number;
}

/** A request as it goes on the wire, with its credentials and signature in place. */
export interface WireRequest extends TimeLimit {
  readonly origin: string;
  readonly path: string;
  readonly method: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly body: Buffer | undefined;
  readonly tls: TlsIdentity | undefined;
  readonly maxResponseBytes: number;
}

export interface Sender {
  /** Never rejects. */
  send(request: WireRequest): Promise<CallOutcome>;
}
