import { BrokerUnavailableError } from '../broker/broker.js';
import { errorMessage } from '../error-message.js';
import type { Log } from '../log.js';
import type { BadRow } from './rows.js';

const UNDEFINED_TABLE = '42P01';
const UNDEFINED_COLUMN = '42703';

type Trouble = 'broker' | 'table' | 'database';

/** What the relay logs. An outage is told once, however many tasks meet it and however often. */
export class Notices {
  private readonly troubleByTask = new Map<string, Trouble>();

  constructor(
    private readonly log: Log,
    private readonly database: string,
  ) {}

  failed(task: string, error: unknown): void {
    const trouble = troubleOf(error);
    const isNews = ![...this.troubleByTask.values()].includes(trouble);
    this.troubleByTask.set(task, trouble);
    if (!isNews) return;
    const sentences: Record<Trouble, string> = {
      broker: 'Outbox rows wait until the broker stores them',
      table: `${this.database} lacks the outbox table; create it with the SQL that "queuepro outbox schema" prints`,
      database: `Cannot use the outbox in ${this.database}; trying again until it works`,
    };
    this.log.warn({ cause: errorMessage(error) }, sentences[trouble]);
  }

  worked(task: string): void {
    if (this.troubleByTask.delete(task) && this.troubleByTask.size === 0) {
      this.log.info({}, 'The outbox works again');
    }
  }

  /** One line for a whole batch: the table holds the rest. */
  setAside(rows: readonly BadRow[]): void {
    const [first] = rows;
    if (!first) return;
    this.log.warn(
      { rows: rows.length, id: first.id, cause: first.error },
      'Set aside outbox rows; see the error column of queuepro_outbox',
    );
  }
}

function troubleOf(error: unknown): Trouble {
  if (error instanceof BrokerUnavailableError) return 'broker';
  const { code } = Object(error) as { code?: unknown };
  return code === UNDEFINED_TABLE || code === UNDEFINED_COLUMN ? 'table' : 'database';
}
