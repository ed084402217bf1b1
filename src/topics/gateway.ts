import type { IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { WebSocketServer } from 'ws';
import type { Broker } from '../broker/broker.js';
import { errorMessage } from '../error-message.js';
import type { Log } from '../log.js';
import type { Catalogue, Grant } from './catalogue.js';
import { Hub } from './hub.js';
import { MAX_CONNECTIONS, MAX_FRAME_BYTES } from './limits.js';
import { Peer } from './peer.js';
import { Session, type SessionParts } from './session.js';

const GOING_AWAY = 1001;
const GOODBYE_MS = 2000;

const SERVER_OPTIONS = {
  noServer: true,
  clientTracking: false,
  maxPayload: MAX_FRAME_BYTES,
  closeTimeout: GOODBYE_MS,
  // Frames are serialised once for all subscribers, and compression is per connection.
  perMessageDeflate: false,
};

/** The WebSocket connections of one process. */
export class Gateway {
  private readonly server = new WebSocketServer(SERVER_OPTIONS);
  private readonly sessions = new Map<Peer, Promise<unknown>>();
  private readonly parts: SessionParts;

  constructor(catalogue: Catalogue, broker: Broker, log: Log) {
    this.parts = { catalogue, hub: new Hub(broker), log };
  }

  get isFull(): boolean {
    return this.sessions.size >= MAX_CONNECTIONS;
  }

  accept(request: IncomingMessage, socket: Duplex, head: Buffer, grant: Grant): void {
    this.server.handleUpgrade(request, socket, head, (webSocket) => {
      const peer = new Peer(webSocket, socket);
      const ended = new Session(peer, grant, this.parts)
        .run()
        .catch((error: unknown) => {
          this.parts.log.error({ error: errorMessage(error) }, 'A WebSocket session failed');
          webSocket.terminate();
        })
        .finally(() => this.sessions.delete(peer));
      this.sessions.set(peer, ended);
    });
  }

  /** Does not wait long: a session may be waiting for a broker that is down. */
  async close(): Promise<void> {
    this.server.close();
    for (const peer of this.sessions.keys()) peer.close(GOING_AWAY, 'The worker is stopping');
    await Promise.race([
      Promise.all(this.sessions.values()),
      sleep(GOODBYE_MS, undefined, { ref: false }),
    ]);
  }
}
