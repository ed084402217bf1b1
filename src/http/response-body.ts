import type { Transform } from 'node:stream';
import { createBrotliDecompress, createGunzip, createInflate, createInflateRaw } from 'node:zlib';

const EMPTY = Buffer.alloc(0);

/** The first `maxBytes` of a body. */
export class LimitedBody {
  truncated = false;
  private readonly chunks: Buffer[] = [];
  private size = 0;

  constructor(private readonly maxBytes: number) {}

  add(chunk: Buffer): void {
    const room = this.maxBytes - this.size;
    if (chunk.length > room) this.truncated = true;
    const kept = this.truncated ? chunk.subarray(0, room) : chunk;
    this.chunks.push(kept);
    this.size += kept.length;
  }

  get bytes(): Buffer {
    return this.chunks.length > 1 ? Buffer.concat(this.chunks) : (this.chunks[0] ?? EMPTY);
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
