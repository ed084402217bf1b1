// One file with no static imports, so that a page can load it as it is.

export interface ConnectOptions {
  /** From `POST /topics/tickets`. Tickets expire, so reconnecting needs the function form. */
  ticket?: string | (() => string | Promise<string>);
  /** `server.token`, for a Node program. A page must use a ticket. */
  token?: string;
  /** Called when the connection is lost, and when it is back with all its subscriptions. */
  onStatus?: (status: 'connected' | 'reconnecting') => void;
  /** Hears every failure after `connect`. The default is `console.error`. */
  onError?: (error: Error) => void;
}

export interface TopicSubscription {
  /** Resolves once the broker has the message. While reconnecting, it waits its turn. */
  sendMessage(data: unknown): Promise<void>;
  disconnect(): void;
}

export interface TopicClient {
  /** Resolves once it is listening. `noLocal` leaves out what this client sent. */
  subscribe<Data = unknown>(
    publishTopic: string,
    subscribeTopic: string,
    listener: (data: Data) => void,
    noLocal?: boolean,
  ): Promise<TopicSubscription>;
  close(): void;
}

interface Socket {
  onopen: () => void;
  onmessage: (event: { data: string }) => void;
  onerror: (event: { message?: string }) => void;
  onclose: (event: { reason: string }) => void;
  send(text: string): void;
  close(): void;
}
type SocketClass = new (url: string, options?: object) => Socket;
type Frame = { type: string; topic: string; data: unknown; message: string; id?: number } & {
  [flag in 'local' | 'retry']?: true;
};
type Hearer = { topic: string; listener: (data: never) => void; noLocal: boolean };
type Request = { text: string; sent: boolean; resolve(): void; reject(error: Error): void };

const SILENCE_MS = 15_000;
const MAX_PAUSE_MS = 10_000;
const MAX_WAITING = 1000;
const MAX_FRAME_BYTES = 1024 * 1024;
const environment = globalThis as unknown as {
  WebSocket?: SocketClass;
  location?: { href: string };
};

/** Rejects if the first attempt fails. From then on the client reconnects until it is closed. */
export async function connect(
  url: string | URL,
  options: ConnectOptions = {},
): Promise<TopicClient> {
  const address = new URL(url, environment.location?.href);
  address.protocol = address.protocol.replace('http', 'ws');
  if (address.pathname === '/') address.pathname = '/ws';
  const client = new Client(address, options);
  await client.open();
  return client;
}

async function openSocket(address: URL, { ticket, token }: ConnectOptions): Promise<Socket> {
  if (token && environment.location) throw new Error('A page must use a ticket, not the token');
  const url = new URL(address);
  if (ticket) url.searchParams.set('ticket', typeof ticket === 'string' ? ticket : await ticket());
  if (environment.WebSocket && !token) return new environment.WebSocket(url.href);
  // Node 20 has no WebSocket. The name is a variable so that bundlers leave the import alone.
  const name = 'ws';
  const ws = (await import(/* webpackIgnore: true */ /* @vite-ignore */ name)) as {
    default: SocketClass;
  };
  return new ws.default(url.href, { headers: token ? { authorization: `Bearer ${token}` } : {} });
}

class Client implements TopicClient {
  private socket: Socket | undefined;
  private state: 'connecting' | 'open' | 'closed' = 'connecting';
  private readonly hearers = new Set<Hearer>();
  private readonly requests = new Map<number, Request>();
  private lastId = 0;
  private failures = 0;
  private timer: ReturnType<typeof setTimeout> | undefined;

  constructor(
    private readonly address: URL,
    private readonly options: ConnectOptions,
  ) {}

  async subscribe<Data>(
    publishTopic: string,
    subscribeTopic: string,
    listener: (data: Data) => void,
    noLocal = false,
  ): Promise<TopicSubscription> {
    const hearer = { topic: subscribeTopic, listener, noLocal };
    this.hearers.add(hearer);
    await this.listen(subscribeTopic).catch((error: unknown) => {
      this.hearers.delete(hearer);
      throw error;
    });
    const publish = async (data: unknown): Promise<void> => {
      if (!this.hearers.has(hearer)) throw new Error('The subscription is disconnected');
      await this.ask({ type: 'publish', topic: publishTopic, data });
    };
    return {
      sendMessage: (data) => {
        const sent = publish(data);
        sent.catch(this.report);
        return sent;
      },
      disconnect: () => {
        const { topic } = hearer;
        if (!this.hearers.delete(hearer) || this.topics().has(topic)) return;
        if (this.state === 'open')
          this.socket?.send(JSON.stringify({ type: 'unsubscribe', topic }));
      },
    };
  }

  close(): void {
    this.state = 'closed';
    this.hearers.clear();
    this.socket?.onclose({ reason: 'the client was closed' });
    clearTimeout(this.timer);
    this.fail(() => true, 'The client was closed before the message was sent');
  }

  async open(): Promise<void> {
    const socket = await openSocket(this.address, this.options);
    const advice = 'check that it is up, that the ticket is fresh and that this origin is allowed';
    let cause = advice;
    await new Promise<void>((resolve, reject) => {
      this.socket = socket;
      socket.onopen = resolve;
      socket.onerror = ({ message }) => (cause = message ? `${advice} (${message})` : advice);
      socket.onmessage = ({ data }) => this.hear(JSON.parse(data) as Frame);
      socket.onclose = ({ reason }) => {
        socket.onmessage = socket.onclose = () => undefined;
        socket.close();
        reject(new Error(`Cannot connect to ${this.address.host}: ${reason || cause}`));
        this.lose(reason);
      };
      this.watchSilence();
      if (this.state === 'closed') this.close();
    });
    this.state = 'open';
  }

  private lose(reason: string): void {
    clearTimeout(this.timer);
    this.socket = undefined;
    this.fail(({ sent }) => sent, `No answer came: ${reason || 'the connection was lost'}`);
    if (this.state !== 'open') return;
    this.state = 'connecting';
    this.reconnectSoon();
    this.options.onStatus?.('reconnecting');
  }

  /** Pauses are random, so that the clients of a restarted worker do not all come at once. */
  private reconnectSoon(): void {
    if (this.state === 'closed') return;
    const pauseMs = Math.min(MAX_PAUSE_MS, 250 * 2 ** this.failures++) * (0.5 + Math.random() / 2);
    this.timer = setTimeout(() => {
      this.open().then(
        () => this.resume(),
        (error: Error) => {
          this.reconnectSoon();
          if (this.state !== 'closed') this.report(error);
        },
      );
    }, pauseMs);
  }

  private async resume(): Promise<void> {
    const { socket } = this;
    const waiting = [...this.requests.values()];
    const listening = [...this.topics()].map((topic) =>
      this.listen(topic).catch((error: Error & { retry?: true }) => {
        if (this.socket !== socket) return;
        // The broker is down. Starting again is the simplest way to keep asking.
        if (error.retry) socket?.onclose({ reason: error.message });
        this.report(error);
      }),
    );
    for (const request of waiting) this.send(request);
    await Promise.all(listening);
    if (this.socket !== socket) return;
    this.failures = 0;
    this.options.onStatus?.('connected');
  }

  /** A page cannot see WebSocket pings, so it asks for itself whether the line is alive. */
  private watchSilence(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      if (this.state === 'open') this.socket?.send('{"type":"ping"}');
      this.timer = setTimeout(() => this.socket?.onclose({ reason: 'it is silent' }), SILENCE_MS);
    }, SILENCE_MS);
  }

  private hear({ type, topic, data, local, id = 0, message, retry }: Frame): void {
    this.watchSilence();
    const request = this.requests.get(id);
    this.requests.delete(id);
    if (type === 'error') {
      (request?.reject ?? this.report)(Object.assign(new Error(message), retry && { retry }));
    } else if (type === 'message') {
      for (const hearer of this.hearers) {
        if (hearer.topic === topic && !(local && hearer.noLocal)) void this.tell(hearer, data);
      }
    } else request?.resolve();
  }

  private async tell({ listener }: Hearer, data: unknown): Promise<void> {
    try {
      await Promise.resolve(listener(data as never));
    } catch (error) {
      this.report(error as Error);
    }
  }

  /** Own messages come marked, since the listeners of one topic may differ on `noLocal`. */
  private listen(topic: string): Promise<void> {
    return this.ask({ type: 'subscribe', topic, mark_local: true });
  }

  private ask(frame: object): Promise<void> {
    return new Promise((resolve, reject) => {
      if (this.state === 'closed') throw new Error('The client is closed');
      if (this.state !== 'open' && this.requests.size >= MAX_WAITING) {
        throw new Error(`${MAX_WAITING} messages are already waiting for the connection`);
      }
      const text = JSON.stringify({ ...frame, id: ++this.lastId });
      const { length } = new TextEncoder().encode(text);
      if (length > MAX_FRAME_BYTES) {
        throw new Error(`The message takes ${length} bytes, and the limit is ${MAX_FRAME_BYTES}`);
      }
      const request = { text, sent: false, resolve, reject };
      this.requests.set(this.lastId, request);
      if (this.state === 'open') this.send(request);
    });
  }

  private send(request: Request): void {
    request.sent = true;
    this.socket?.send(request.text);
  }

  private fail(which: (request: Request) => boolean, message: string): void {
    for (const [id, request] of this.requests) {
      if (which(request) && this.requests.delete(id)) request.reject(new Error(message));
    }
  }

  private topics(): Set<string> {
    return new Set([...this.hearers].map(({ topic }) => topic));
  }

  private readonly report = (error: Error): void => (this.options.onError ?? console.error)(error);
}
