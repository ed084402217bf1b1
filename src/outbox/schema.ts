/** The meaning of a row's columns. A relay leaves rows of any other version to one that knows it. */
export const OUTBOX_VERSION = 1;

/** Rows that a relay may take: one that is unknown to one relay may be known to another. */
export const WAITING = `(error IS NULL OR error LIKE 'unknown:%')`;

export const OUTBOX_SCHEMA: string = `-- QueuePro's outbox, for PostgreSQL 13 or later. Safe to run again.
CREATE TABLE IF NOT EXISTS queuepro_outbox (
  -- Set one of these two.
  consumer    text,
  topic       text,
  -- JSON, kept as text: jsonb would reorder keys and rewrite numbers.
  payload     text NOT NULL,
  -- The job_id of a job that has none, and the message id of an event.
  id          uuid PRIMARY KEY DEFAULT gen_random_uuid(),
  -- Why the row was set aside. Set it to NULL to put the row back.
  error       text,
  version     smallint NOT NULL DEFAULT ${OUTBOX_VERSION},
  created_at  timestamptz NOT NULL DEFAULT clock_timestamp(),
  position    bigint GENERATED ALWAYS AS IDENTITY,
  destination text GENERATED ALWAYS AS (coalesce('consumer ' || consumer, 'topic ' || topic)) STORED,
  CONSTRAINT queuepro_outbox_needs_either_consumer_or_topic CHECK (num_nonnulls(consumer, topic) = 1)
);

CREATE INDEX IF NOT EXISTS queuepro_outbox_waiting ON queuepro_outbox (destination, position)
  WHERE ${WAITING};
`;
