import { errorMessage } from '../error-message.js';
import { formatDuration } from '../job/duration.js';
import type { CallError } from './outcome.js';

export const MAX_HEADER_BYTES = 64 * 1024;

export const SHUTTING_DOWN: CallError = { kind: 'reset', message: 'QueuePro is shutting down' };

/** Carries a `CallError` through code that can only throw. */
export class ConnectError extends Error implements CallError {
  constructor(
    readonly kind: CallError['kind'],
    message: string,
  ) {
    super(message);
  }
}

const RESET: CallError = { kind: 'reset', message: 'connection reset' };
const UNREACHABLE: CallError = { kind: 'refused', message: 'host unreachable' };

const BY_CODE: Partial<Record<string, CallError>> = {
  ECONNREFUSED: { kind: 'refused', message: 'connection refused' },
  EHOSTUNREACH: UNREACHABLE,
  ENETUNREACH: UNREACHABLE,
  ETIMEDOUT: { kind: 'timeout', message: 'connection timed out' },
  ECONNRESET: RESET,
  ECONNABORTED: RESET,
  EPIPE: RESET,
  UND_ERR_SOCKET: { kind: 'reset', message: 'connection closed before a complete answer' },
  UND_ERR_RES_CONTENT_LENGTH_MISMATCH: {
    kind: 'reset',
    message: 'response body shorter than its content-length',
  },
  UND_ERR_HEADERS_OVERFLOW: {
    kind: 'protocol',
    message: `response headers over ${MAX_HEADER_BYTES / 1024} KiB`,
  },
};

export function timedOut(timeoutMs: number): CallError {
  return { kind: 'timeout', message: `no answer within ${formatDuration(timeoutMs)}` };
}

/** Names what a socket, OpenSSL or undici threw. An unknown error counts as `kind`. */
export function toCallError(error: unknown, kind: CallError['kind'] = 'protocol'): CallError {
  if (error instanceof ConnectError) return { kind: error.kind, message: error.message };
  const { code = '', reason } = error as { code?: string; reason?: string };
  // Under TLS 1.3 a server refuses a client certificate only after the handshake.
  if (kind === 'tls' || String(code).startsWith('ERR_SSL_')) {
    return { kind: 'tls', message: `TLS failed: ${reason ?? errorMessage(error)}` };
  }
  return BY_CODE[code] ?? { kind, message: errorMessage(error) };
}
