import type { Transform } from 'node:stream';
import { createBrotliDecompress, createGunzip, createInflate, createInflateRaw } from 'node:zlib';

const EMPTY = Buffer.alloc(0);

/** The first `maxBytes` of a body. */
export class LimitedBody {
  truncated = false;
  private store: Buffer = EMPTY;
  private size = 0;

  constructor(private readonly maxBytes: number) {}

  /** Later chunks are copied, since a list of a million tiny ones would dwarf the limit. */
  add(chunk: Buffer): void {
    const room = this.maxBytes - this.size;
    if (chunk.length > room) this.truncated = true;
    const kept = this.truncated ? chunk.subarray(0, room) : chunk;
    const size = this.size + kept.length;
    if (this.size === 0) this.store = kept;
    else if (size <= this.store.length) kept.copy(this.store, this.size);
    else this.store = Buffer.concat([this.bytes, kept], Math.min(2 * size, this.maxBytes));
    this.size = size;
  }

  get bytes(): Buffer {
    return this.size === this.store.length ? this.store : this.store.subarray(0, this.size);
  }
}

/** A decoder for a `content-encoding`, or undefined if the body is to be kept as it comes. */
export function createDecoder(encoding: string, firstChunk: Buffer): Transform | undefined {
  switch (encoding.trim().toLowerCase()) {
    case 'gzip':
    case 'x-gzip':
      return createGunzip();
    case 'br':
      return createBrotliDecompress();
    case 'deflate':
      // Servers send this both with and without its zlib header (RFC 9110, 8.4.1.2).
      return ((firstChunk[0] ?? 0) & 0x0f) === 8 ? createInflate() : createInflateRaw();
    default:
      return undefined;
  }
}
