import type { Log } from '../../log.js';
import type { Link } from './link.js';
import type { Store } from './store.js';
import type { Topologies } from './topologies.js';

/** What the readers of queues share. */
export interface Context {
  /** The consuming link. An alarm never blocks it, because it never publishes. */
  readonly link: Link;
  readonly topologies: Topologies;
  readonly store: Store;
  readonly log: Log;
  readonly closed: AbortSignal;
}
