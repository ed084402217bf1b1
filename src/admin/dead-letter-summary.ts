import type { Message } from '../broker/broker.js';
import { deadAtOf, type DeadStage, deadStageOf, hostOf, reasonOf } from './dead-letter.js';

const MAX_COUNTED_GROUPS = 10_000;
const MAX_SHOWN_GROUPS = 100;

/** Dead letters with one cause. Its `host`, `stage` and `reason` work as a filter. */
export interface DeadLetterGroup {
  host: string | null;
  stage: DeadStage;
  reason: string;
  count: number;
  first_dead_at: string | null;
  last_dead_at: string | null;
}

export interface DeadLetterSummary {
  total: number;
  /** The largest, largest first. */
  groups: DeadLetterGroup[];
  /** How many of `total` are in none of `groups`. */
  others: number;
}

export class Tally {
  private readonly groups = new Map<string, DeadLetterGroup>();
  private total = 0;

  add(message: Message): void {
    this.total++;
    const host = hostOf(message);
    const stage = deadStageOf(message);
    const reason = reasonOf(message).replace(/^Gave up after \d+ tr(?:y|ies): /, '');
    const deadAt = deadAtOf(message);
    const key = `${host} ${stage} ${reason}`;
    const group = this.groups.get(key);
    if (group) {
      group.count++;
      group.first_dead_at ??= deadAt;
      group.last_dead_at = deadAt ?? group.last_dead_at;
    } else if (this.groups.size < MAX_COUNTED_GROUPS) {
      const times = { first_dead_at: deadAt, last_dead_at: deadAt };
      this.groups.set(key, { host, stage, reason, count: 1, ...times });
    }
  }

  summary(): DeadLetterSummary {
    const { total } = this;
    const groups = [...this.groups.values()]
      .sort((a, b) => b.count - a.count)
      .slice(0, MAX_SHOWN_GROUPS);
    return { total, groups, others: groups.reduce((left, { count }) => left - count, total) };
  }
}
