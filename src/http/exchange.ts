import type { Transform } from 'node:stream';
import { util, type Dispatcher } from 'undici';
import { CallResponse } from '../job/response.js';
import { timedOut, toCallError } from './call-error.js';
import type { ConnectionPool } from './connection-pool.js';
import type { Connection } from './connection.js';
import type { CallError, CallOutcome } from './outcome.js';
import type { WireRequest } from './request.js';
import { createDecoder, LimitedBody } from './response-body.js';

/** A socket that was already closed fails in one round trip. Later, the server had the request. */
const STALE_SOCKET_WINDOW_MS = 1000;
/** Compression can make a body a little larger. */
const ENCODING_OVERHEAD_BYTES = 64 * 1024;

function parseHeaders(raw: Buffer[]): Record<string, string> {
  const headers: Record<string, string> = {};
  for (let index = 0; index < raw.length; index += 2) {
    const name = util.headerNameToString(raw[index] as Buffer);
    const value = (raw[index + 1] as Buffer).toString('latin1');
    const earlier = headers[name];
    headers[name] = typeof earlier === 'string' ? `${earlier}, ${value}` : value;
  }
  return headers;
}

function expire(exchange: Exchange): void {
  exchange.fail(timedOut(exchange.request.timeoutMs));
}

/**
 * One request and its answer, under one deadline. These are undici's low-level callbacks: it wraps
 * its newer ones in two more objects for each request.
 */
export class Exchange implements Dispatcher.DispatchHandler {
  private readonly timer: NodeJS.Timeout;
  private readonly startedAtMs = performance.now();
  private readonly body: LimitedBody;
  private connection: Connection | undefined;
  private stage: 'waiting' | 'reading' | 'read' | 'finished' = 'waiting';
  private status = 0;
  private headers: Record<string, string> = {};
  private receivedBytes = 0;
  private decoder: Transform | undefined;

  constructor(
    readonly request: WireRequest,
    private readonly pool: ConnectionPool,
    private readonly resolve: (outcome: CallOutcome) => void,
  ) {
    this.body = new LimitedBody(request.maxResponseBytes);
    this.timer = setTimeout(expire, request.timeoutMs - request.spentMs, this);
  }

  start(socket: 'any' | 'fresh'): void {
    const { pool, request } = this;
    try {
      this.connection = socket === 'any' ? pool.take(request) : pool.open(request);
      this.connection.dispatch(request, this);
    } catch (error) {
      this.finish({ error: toCallError(error) });
    }
  }

  onConnect(): void {}

  onResponseStarted(): void {
    if (this.stage === 'waiting') this.stage = 'reading';
  }

  onHeaders(status: number, rawHeaders: Buffer[]): boolean {
    this.status = status;
    this.headers = parseHeaders(rawHeaders);
    return true;
  }

  onData(chunk: Buffer): boolean {
    if (this.stage !== 'reading' || chunk.length === 0) return true;
    if (this.receivedBytes === 0) this.startDecoding(chunk);
    this.receivedBytes += chunk.length;
    if (!this.decoder) this.keep(chunk);
    else if (!this.isEncodedBodyTooLarge) this.decoder.write(chunk);
    else if (!this.decoder.writableEnded) this.stopReading(this.decoder, chunk);
    return true;
  }

  onComplete(): void {
    if (this.stage !== 'reading') return;
    this.stage = 'read';
    if (this.decoder) this.decoder.end();
    else this.answer();
  }

  onError(cause: Error): void {
    if (this.stage === 'finished' || this.decoder?.writableEnded) return;
    const error = toCallError(cause);
    if (error.kind !== 'reset' || !this.connection?.reused || !this.mayBeUnread) {
      return this.fail(error);
    }
    this.pool.discard(this.connection);
    this.start('fresh');
  }

  /** These statuses say that the work was taken on, so they stand though their body breaks off. */
  fail(error: CallError): void {
    if ([201, 202, 204].includes(this.status)) this.answer(this.status !== 204);
    else this.finish({ error });
  }

  private finish(outcome: CallOutcome): void {
    if (this.stage === 'finished') return;
    const isReusable = this.stage === 'read';
    this.stage = 'finished';
    clearTimeout(this.timer);
    this.decoder?.destroy();
    if (this.connection && isReusable) this.pool.release(this.connection);
    else if (this.connection) this.pool.discard(this.connection);
    this.resolve(outcome);
  }

  private get mayBeUnread(): boolean {
    const elapsedMs = performance.now() - this.startedAtMs;
    return this.stage === 'waiting' && elapsedMs < STALE_SOCKET_WINDOW_MS;
  }

  private get isEncodedBodyTooLarge(): boolean {
    return this.receivedBytes > this.request.maxResponseBytes + ENCODING_OVERHEAD_BYTES;
  }

  private startDecoding(firstChunk: Buffer): void {
    const encoding = this.headers['content-encoding'];
    this.decoder = encoding === undefined ? undefined : createDecoder(encoding, firstChunk);
    if (!this.decoder) return;
    delete this.headers['content-encoding'];
    delete this.headers['content-length'];
    this.decoder
      .on('data', (chunk: Buffer) => this.keep(chunk))
      .on('end', () => this.answer(this.isEncodedBodyTooLarge))
      .on('error', () => {
        // Only a 200 needs its body. Any other status stands, or work that was done is repeated.
        if (this.isEncodedBodyTooLarge || this.status !== 200) return this.answer(true);
        const message = `response body is not valid ${encoding}`;
        this.finish({ error: { kind: 'protocol', message } });
      });
  }

  /** Bounds what waits for the decoder, even when it decodes to nothing. */
  private stopReading(decoder: Transform, lastChunk: Buffer): void {
    decoder.end(lastChunk);
    this.connection?.destroy();
  }

  private keep(chunk: Buffer): void {
    this.body.add(chunk);
    if (this.body.truncated) this.answer(true);
  }

  private answer(truncated = false): void {
    const response = new CallResponse(
      this.status,
      this.headers,
      this.body.bytes,
      truncated,
      this.request.method,
    );
    this.finish({ response });
  }
}
