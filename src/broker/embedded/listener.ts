import { randomUUID } from 'node:crypto';
import { errorMessage } from '../../error-message.js';
import type { Log } from '../../log.js';
import type { Listener, Message } from '../broker.js';
import { decode } from './queues.js';
import { READY } from './schema.js';
import type { Reader, Store } from './store.js';

const BATCH_SIZE = 256;

/** Reads a queue of its own, and removes each message as it takes it. */
export class EmbeddedListener implements Listener, Reader {
  readonly queue = `queuepro.listener.${randomUUID()}`;

  constructor(
    private readonly onMessage: (message: Message) => void,
    private readonly store: Store,
    private readonly log: Log,
  ) {}

  take(queueId: number): () => void {
    const { queues, commits, readers } = this.store;
    const taken = queues.peek(queueId, BATCH_SIZE);
    for (const [id] of taken) queues.remove(queueId, READY, id);
    return () => {
      if (taken.length > 0) commits.wake();
      for (const stored of taken) {
        try {
          if (readers.has(this)) this.onMessage(decode(stored));
        } catch (error) {
          this.log.error({ error: errorMessage(error) }, 'A listener failed on a message');
        }
      }
    };
  }

  close(): Promise<void> {
    const { commits, readers, routes } = this.store;
    readers.delete(this);
    return commits.eventually(() => routes.removeListener(this.queue));
  }
}
