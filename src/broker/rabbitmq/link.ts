import { EventEmitter, once, setMaxListeners } from 'node:events';
import type { Socket } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { AmqpConnectionManagerClass } from 'amqp-connection-manager';
import type { Channel, ChannelModel, ConfirmChannel } from 'amqplib';
import { errorMessage } from '../../error-message.js';
import { within } from '../../within.js';
import { BrokerUnavailableError } from '../broker.js';
import type { RabbitMqOptions } from '../options.js';
import { explainConnectFailure, withoutCredentials } from './failures.js';
import { ignore, PATIENCE_MS, RETRY_PAUSE_MS } from './timing.js';

/** Either side gives up after two or three silent intervals. */
const HEARTBEAT_SECONDS = 5;
const GOODBYE_MS = 1_000;
const SOCKET_BUFFER_BYTES = 256 * 1024;

/**
 * One connection, opened on first use and kept up for ever. Channels are amqplib's own: the
 * library's wrapper would ack on whichever channel is current, which may be the wrong one.
 */
export class Link extends EventEmitter<{ up: []; down: []; problem: [] }> {
  problem: string | undefined;
  /** The broker has stopped reading from this connection, because of an alarm. */
  blocked = false;
  started = false;
  /** The first attempt to connect has yet to end. */
  untried = true;

  private readonly reconnector: AmqpConnectionManagerClass;
  private readonly hangUp = new AbortController();
  private readonly socketOptions: { signal?: AbortSignal };
  private readonly description: string;
  private connection: ChannelModel | undefined;
  private nextConnection: Promise<unknown> | undefined;
  private closing: Promise<void> | undefined;

  constructor({ urls, tls }: RabbitMqOptions, purpose: string) {
    super();
    this.description = urls.map(withoutCredentials).join(', ');
    this.problem = `Not yet connected to RabbitMQ at ${this.description}`;
    setMaxListeners(0, this.hangUp.signal);
    const connectionOptions = {
      ...tls,
      noDelay: true,
      timeout: PATIENCE_MS,
      highWaterMark: SOCKET_BUFFER_BYTES,
      signal: this.hangUp.signal,
      clientProperties: { connection_name: `queuepro ${purpose}` },
    };
    this.socketOptions = connectionOptions;
    this.reconnector = new AmqpConnectionManagerClass(urls, {
      heartbeatIntervalInSeconds: HEARTBEAT_SECONDS,
      reconnectTimeInSeconds: RETRY_PAUSE_MS / 1000,
      connectionOptions,
    });
    this.watch();
  }

  start(): void {
    if (this.started || this.closing) return;
    this.started = true;
    this.reconnector.connect().catch(ignore);
  }

  async channel(): Promise<Channel> {
    return (await (await this.connected()).createChannel()).on('error', ignore);
  }

  async confirmChannel(): Promise<ConfirmChannel> {
    return (await (await this.connected()).createConfirmChannel()).on('error', ignore);
  }

  /** The outcome of a command, or `BrokerUnavailableError` if the link fails or stays silent. */
  async answer<T>(command: Promise<T>): Promise<T> {
    try {
      return await within(PATIENCE_MS, command, () => {
        throw this.unavailable();
      });
    } catch (error) {
      throw this.connection || error instanceof BrokerUnavailableError ? error : this.unavailable();
    }
  }

  unavailable(): BrokerUnavailableError {
    return new BrokerUnavailableError(
      this.problem ?? `RabbitMQ at ${this.description} did not answer in time`,
    );
  }

  close(): Promise<void> {
    return (this.closing ??= this.sayGoodbye());
  }

  private async sayGoodbye(): Promise<void> {
    this.reconnector.removeAllListeners();
    this.problem = 'The connection to RabbitMQ has been closed';
    const { connection } = this;
    this.connection = undefined;
    if (connection) await within(GOODBYE_MS, connection.close().catch(ignore), ignore);
    await nextTurn();
    // A socket made with a signal that has already aborted reports an error, yet still connects.
    this.socketOptions.signal = undefined;
    this.hangUp.abort();
    // The library answers the abort by setting a reconnect timer, which only a later close clears.
    await nextTurn();
    this.reconnector.close().catch(ignore);
  }

  private async connected(): Promise<ChannelModel> {
    this.start();
    if (!this.connection && !this.closing) {
      this.nextConnection ??= once(this, 'up', { signal: this.hangUp.signal }).catch(ignore);
      await within(PATIENCE_MS, this.nextConnection, ignore);
    }
    if (!this.connection) throw this.unavailable();
    return this.connection;
  }

  private watch(): void {
    // The library's types describe an older amqplib.
    const events = this.reconnector as EventEmitter;
    events.on('connect', ({ connection, url }: { connection: ChannelModel; url: string }) => {
      this.adopt(connection, url);
    });
    events.on('connectFailed', ({ err, url }: { err: unknown; url: string }) => {
      this.report(explainConnectFailure(err, url));
    });
    events.on('blocked', ({ reason }: { reason: string }) => {
      this.blocked = true;
      this.report(`RabbitMQ takes no messages while it has an alarm: ${reason}`);
    });
    events.on('unblocked', () => {
      this.blocked = false;
      this.report(undefined);
    });
  }

  private adopt(connection: ChannelModel, url: string): void {
    const socket = (connection.connection as unknown as { stream: Socket }).stream;
    writeOncePerTurn(socket);
    connection.once('close', (error: unknown) => {
      // amqplib only half-closes, which on a silent link leaves the socket open for good.
      socket.destroy();
      if (this.closing) return;
      this.connection = undefined;
      this.blocked = false;
      this.report(`Lost RabbitMQ at ${withoutCredentials(url)}: ${errorMessage(error)}`);
      this.emit('down');
    });
    this.connection = connection;
    this.nextConnection = undefined;
    this.report(undefined);
    this.emit('up');
  }

  private report(problem: string | undefined): void {
    this.problem = problem;
    this.untried = false;
    this.emit('problem');
  }
}

/** amqplib writes each frame by itself, which costs both ends a system call per message. */
function writeOncePerTurn(socket: Socket): void {
  const write = socket.write.bind(socket);
  const uncork = (): void => socket.uncork();
  socket.write = (frame: Uint8Array | string): boolean => {
    if (!socket.writableCorked) {
      socket.cork();
      process.nextTick(uncork);
    }
    return write(frame);
  };
}

/** Never rejects or hangs, as amqplib's `close` does on a channel that is dead or silent. */
export async function closeChannel(channel: Channel): Promise<void> {
  await within(GOODBYE_MS, channel.close().catch(ignore), ignore);
}
