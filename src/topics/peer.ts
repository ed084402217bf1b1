import type { Duplex } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { WebSocket } from 'ws';
import { encodeFrame } from './frames.js';
import { MAX_UNSENT_BYTES } from './limits.js';

const PING_INTERVAL_MS = 20_000;
const FRAMES_PER_TURN = 64;
const TRY_AGAIN_LATER = 1013;

/** The far end of one WebSocket: read no faster than it is served, dropped if slow or silent. */
export class Peer {
  private readonly inbox: Buffer[] = [];
  private wake: (() => void) | undefined;
  private heard = true;

  constructor(
    private readonly webSocket: WebSocket,
    private readonly socket: Duplex,
    pingIntervalMs = PING_INTERVAL_MS,
  ) {
    const pings = setInterval(() => this.checkPulse(), pingIntervalMs).unref();
    webSocket
      .on('message', (frame: Buffer) => {
        if (this.inbox.push(frame) > 1) webSocket.pause();
        this.wake?.();
      })
      .on('pong', () => (this.heard = true))
      .on('ping', () => this.dropIfSlow())
      // `ws` has already told the peer what it did wrong, and closes the connection.
      .on('error', () => undefined)
      .on('close', () => {
        clearInterval(pings);
        this.wake?.();
      });
  }

  get isOpen(): boolean {
    return this.webSocket.readyState === this.webSocket.OPEN;
  }

  /** Ends when the connection has closed and all that came before has been handed out. */
  async *frames(): AsyncGenerator<Buffer> {
    const { webSocket, inbox } = this;
    let count = 0;
    while (inbox.length > 0 || webSocket.readyState !== webSocket.CLOSED) {
      if (inbox.length === 0) {
        webSocket.resume();
        await new Promise<void>((resolve) => (this.wake = resolve));
      }
      for (const frame of inbox.splice(0)) {
        this.heard = true;
        yield frame;
        if (++count % FRAMES_PER_TURN === 0) await nextTurn();
      }
    }
  }

  send(frame: object): void {
    this.write(encodeFrame(frame));
  }

  /** Whole frames may go straight to the socket: without compression, `ws` holds none back. */
  write(frames: Buffer): void {
    this.dropIfSlow();
    if (this.isOpen && frames.length > 0) this.socket.write(frames);
  }

  close(code: number, reason: string): void {
    this.webSocket.close(code, reason);
  }

  private dropIfSlow(): void {
    if (this.socket.writableLength <= MAX_UNSENT_BYTES) return;
    this.close(TRY_AGAIN_LATER, 'Too slow: messages were not read as fast as they came');
  }

  private checkPulse(): void {
    // While it is paused, its answer may be waiting unread.
    if (!this.heard && !this.webSocket.isPaused) return this.webSocket.terminate();
    this.heard = false;
    this.webSocket.ping();
  }
}
