import { DEAD_STAGES } from '../../admin/dead-letter.js';
import {
  count,
  flag,
  listOf,
  named,
  objectOf,
  orNull,
  type Schema,
  text,
  time,
} from './vocabulary.js';

const stage = { type: 'string', enum: DEAD_STAGES };
const rate = { type: 'number', description: 'A second, over the last ten, in this worker.' };

export const filter: Record<string, Schema> = {
  ids: { ...listOf(text()), minItems: 1 },
  host: text('A host name, `name:port`, or an origin.'),
  stage,
  reason: text('Part of the reason, in any case.'),
  since: text('A duration ago, such as `1h`, a UTC date, or an ISO 8601 time with a zone.'),
  until: text('Like `since`.'),
};

export const adminSchemas: Record<string, Schema> = {
  Overview: objectOf({
    broker: objectOf({ description: text(), problem: orNull(text()) }),
    consumers: listOf(named('Consumer')),
  }),
  Consumer: {
    description: 'Depths are for all workers, and null while the broker cannot be asked.',
    ...objectOf({
      name: text(),
      ready: orNull(count('Jobs that no worker has taken.')),
      waiting: orNull(count('Jobs serving a delay. Also null if the broker hides it.')),
      set_aside: orNull(count('Jobs set aside for a busy or unresponsive host.')),
      callbacks: orNull(count()),
      results: orNull(count()),
      result_readers: orNull(count()),
      dead: orNull(count()),
      unread: flag('Results are piling up with no reader.'),
      consuming: flag('This worker is taking its jobs.'),
      rates: objectOf({ successes: rate, retries: rate, dead_letters: rate }),
      hosts: { ...listOf(named('Host')), description: 'As this worker sees them, worst first.' },
    }),
  },
  Host: objectOf({
    origin: text(),
    state: { type: 'string', enum: ['new', 'prompt', 'slow', 'failing', 'silent', 'backing off'] },
    running: count(),
    latency_ms: orNull(count()),
    set_aside: count('As far as this worker has seen.'),
    failures_in_a_row: count(),
    last_failure: orNull(text()),
  }),
  DeadLetter: objectOf({
    job_id: text(),
    stage,
    reason: text(),
    job: {
      description:
        'With secrets hidden. `{size, error}` if it does not parse, `{size, omitted}` if too large.',
    },
    history: listOf(
      objectOf(
        { try: count(), at: time, duration_ms: { type: 'number' }, reason: text() },
        { status: count(), response: text("The start of the response's body.") },
      ),
    ),
    host: orNull(text('The origin that was called.')),
    tries: count(),
    dead_at: orNull(time),
  }),
  DeadLetterPage: objectOf({
    items: listOf(named('DeadLetter')),
    total: orNull(count('Null under a filter.')),
    next_offset: orNull(count('Null on the last page.')),
  }),
  DeadLetterSummary: objectOf({
    total: count(),
    groups: listOf(
      objectOf({
        host: orNull(text()),
        stage,
        reason: text(),
        count: count(),
        first_dead_at: orNull(time),
        last_dead_at: orNull(time),
      }),
    ),
    others: count('How many of `total` are in none of `groups`.'),
  }),
  Selection: {
    description: 'A filter, or `all`. A dead letter must match every part that is given.',
    ...objectOf({}, { ...filter, all: flag(), dry_run: flag('Only count.') }),
    additionalProperties: false,
    examples: [{ host: 'partner.example', since: '1h' }, { all: true }],
  },
  BulkResult: objectOf({
    count: count(),
    not_found: { ...listOf(text()), description: 'Those of `ids` that selected nothing.' },
    dry_run: flag(),
  }),
};
