import type { Message as AmqpMessage } from 'amqplib';
import type {
  Delivery,
  Message,
  MessageHeaders,
  MessageProperties,
  Settlement,
} from '../broker.js';
import type { Claim } from './store.js';

export class RabbitMqDelivery implements Delivery {
  readonly body: Buffer;
  readonly headers: MessageHeaders;
  readonly properties: MessageProperties;
  readonly redelivered: boolean;
  readonly persistent: boolean;
  readonly #raw: AmqpMessage;
  readonly #claim: Claim;

  constructor(raw: AmqpMessage, message: Message, claim: Claim) {
    this.body = message.body;
    this.headers = message.headers;
    this.properties = message.properties;
    this.redelivered = raw.fields.redelivered;
    this.persistent = raw.properties.deliveryMode === 2;
    this.#raw = raw;
    this.#claim = claim;
  }

  get revoked(): boolean {
    return this.#claim.revoked;
  }

  /** With the bookkeeping that `headers` leaves out. */
  get storedHeaders(): MessageHeaders | undefined {
    return this.#raw.properties.headers;
  }
}

export type RabbitMqHandler = (delivery: RabbitMqDelivery) => Promise<Settlement>;
