import type { Broker, Message, Outgoing } from '../broker/broker.js';
import { HEADER, replayHeaders, stageOf, WAIT_HEADERS, without } from '../consumer/headers.js';
import type { ConsumerOptions } from '../consumer/options.js';
import { Successors } from '../consumer/successors.js';
import {
  conditionOf,
  type DeadLetterFilter,
  InvalidSelectionError,
  refusal,
} from './dead-letter-filter.js';
import { type DeadLetterSummary, Tally } from './dead-letter-summary.js';
import { type DeadLetter, deadLetterOf, idOf } from './dead-letter.js';

export const DEFAULT_PAGE_SIZE = 50;
export const MAX_PAGE_SIZE = 1000;
const MAX_LISTED_JOB_BYTES = 8 * 1024;
const MAX_SHOWN_JOB_BYTES = 16 * 1024 * 1024;
const PROGRESS_EVERY = 500;

export interface Paging {
  offset?: number;
  limit?: number;
}

export interface DeadLetterPage {
  /** Oldest first. */
  items: DeadLetter[];
  /** Null under a filter, whose matches only a whole pass could count. */
  total: number | null;
  /** Null on the last page. */
  next_offset: number | null;
}

/** A filter, or `all`. With neither it is refused. */
export interface Selection extends DeadLetterFilter {
  all?: boolean;
}

export interface Progress {
  scanned: number;
  matched: number;
  total: number;
}

export interface BulkOptions {
  dryRun?: boolean;
  onProgress?: (progress: Progress) => void;
}

export interface BulkResult {
  /** How many were replayed or purged or, in a dry run, would be. */
  count: number;
  /** Those of `ids` that selected nothing. */
  not_found: string[];
  dry_run: boolean;
}

/** One consumer's dead queue. Methods reject with `InvalidSelectionError` before touching it. */
export class DeadLetters {
  private readonly successors: Successors;
  private readonly queue: string;

  constructor(
    private readonly broker: Broker,
    options: ConsumerOptions,
  ) {
    this.successors = new Successors(options);
    this.queue = this.successors.queues.dead;
  }

  async list(
    filter: DeadLetterFilter = {},
    { offset = 0, limit = DEFAULT_PAGE_SIZE }: Paging = {},
  ): Promise<DeadLetterPage> {
    if (!Number.isSafeInteger(offset) || offset < 0) {
      throw refusal('offset', 'a whole number from 0', offset);
    }
    if (!Number.isInteger(limit) || limit < 1 || limit > MAX_PAGE_SIZE) {
      throw refusal('limit', `a whole number from 1 to ${MAX_PAGE_SIZE}`, limit);
    }
    const matches = conditionOf(filter);
    const depth = matches ? null : await this.depth();
    const items: DeadLetter[] = [];
    const end = offset + limit;
    let matched = 0;
    await this.broker.scan(this.queue, (message) => {
      if (matches && !matches(message)) return 'keep';
      if (++matched > end) return 'stop';
      if (matched > offset) items.push(deadLetterOf(message, MAX_LISTED_JOB_BYTES));
      return 'keep';
    });
    if (matched <= end) return { items, total: matches ? null : matched, next_offset: null };
    // The depth leaves out what another reader was holding at that moment.
    return { items, total: depth === null ? null : Math.max(depth, matched), next_offset: end };
  }

  /** The oldest dead letter with that id, with its whole job. */
  async show(id: string, filter: DeadLetterFilter = {}): Promise<DeadLetter | undefined> {
    const matches = conditionOf({ ...filter, ids: [id] })!;
    let found: Message | undefined;
    await this.broker.scan(this.queue, (message) => {
      if (!matches(message)) return 'keep';
      found = message;
      return 'stop';
    });
    return found && deadLetterOf(found, MAX_SHOWN_JOB_BYTES);
  }

  async summary(filter: DeadLetterFilter = {}): Promise<DeadLetterSummary> {
    const matches = conditionOf(filter);
    const tally = new Tally();
    await this.broker.scan(this.queue, (message) => {
      if (!matches || matches(message)) tally.add(message);
      return 'keep';
    });
    return tally.summary();
  }

  /** Each goes back to the queue of its stage, and leaves this one only once that is confirmed. */
  replay(selection: Selection, options: BulkOptions = {}): Promise<BulkResult> {
    return this.replace(selection, options, ({ body, headers, properties }) => [
      {
        to: { queue: this.successors.homeOf(stageOf(headers)) },
        body,
        properties,
        // A message that was moved here by other means may still carry its tries.
        headers: without(replayHeaders(headers), [HEADER.retries, ...WAIT_HEADERS]),
      },
    ]);
  }

  purge(selection: Selection, options: BulkOptions = {}): Promise<BulkResult> {
    return this.replace(selection, options, () => []);
  }

  private async replace(
    { all, ...filter }: Selection,
    { dryRun = false, onProgress }: BulkOptions,
    successorsOf: (message: Message) => Outgoing[],
  ): Promise<BulkResult> {
    const matches = conditionOf(filter);
    if (!matches && all !== true) {
      throw new InvalidSelectionError('nothing is selected: give ids, a filter, or all');
    }
    const missing = new Set(filter.ids?.map(String));
    const total = await this.depth();
    let scanned = 0;
    let matched = 0;
    const report = (): void => onProgress?.({ scanned, matched, total: Math.max(total, scanned) });
    await this.broker.scan(this.queue, (message) => {
      const isSelected = !matches || matches(message);
      if (isSelected) matched++;
      if (isSelected && missing.size > 0) missing.delete(idOf(message));
      if (++scanned % PROGRESS_EVERY === 0) report();
      return isSelected && !dryRun ? { successors: successorsOf(message) } : 'keep';
    });
    report();
    return { count: matched, not_found: [...missing], dry_run: dryRun };
  }

  private async depth(): Promise<number> {
    return (await this.broker.stats(this.queue)).ready;
  }
}
