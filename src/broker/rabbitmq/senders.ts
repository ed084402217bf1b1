import type { Link } from './link.js';
import { Sender } from './sender.js';

const MAX_UNCONFIRMED = 2_048;
const MAX_IDLE_SENDERS = 32;
const LARGE_BODY_BYTES = 1024 * 1024;

/** A bad publish closes its channel with all that is in flight there, so risks are kept apart. */
export class Senders {
  readonly shared: Sender;
  /** One message at a time, so that a refusal harms no other and its cause is known. */
  readonly solitary: Sender;
  /** A body of this size may be over the broker's limit, which AMQP does not reveal. */
  riskyBodyBytes = LARGE_BODY_BYTES;

  private readonly byExchange = new Map<string, Sender>();

  constructor(private readonly link: Link) {
    this.shared = new Sender(link, MAX_UNCONFIRMED);
    this.solitary = new Sender(link, 1);
  }

  /** For an exchange that may be gone: only other messages to it share their fate. */
  forExchange(exchange: string): Sender {
    let sender = this.byExchange.get(exchange);
    if (!sender) {
      this.closeIdle();
      sender = new Sender(this.link, MAX_UNCONFIRMED);
      this.byExchange.set(exchange, sender);
    }
    return sender;
  }

  private closeIdle(): void {
    for (const [exchange, sender] of this.byExchange) {
      if (this.byExchange.size < MAX_IDLE_SENDERS) return;
      if (!sender.idle) continue;
      this.byExchange.delete(exchange);
      void sender.close();
    }
  }
}
