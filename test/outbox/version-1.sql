-- A table and rows as version 1 left them. Every later relay must read this file unchanged.
CREATE TABLE IF NOT EXISTS queuepro_outbox (
  consumer    text,
  topic       text,
  payload     text NOT NULL,
  id          uuid PRIMARY KEY DEFAULT gen_random_uuid(),
  error       text,
  version     smallint NOT NULL DEFAULT 1,
  created_at  timestamptz NOT NULL DEFAULT clock_timestamp(),
  position    bigint GENERATED ALWAYS AS IDENTITY,
  destination text GENERATED ALWAYS AS (coalesce('consumer ' || consumer, 'topic ' || topic)) STORED,
  CONSTRAINT queuepro_outbox_needs_either_consumer_or_topic CHECK (num_nonnulls(consumer, topic) = 1)
);

CREATE INDEX IF NOT EXISTS queuepro_outbox_waiting ON queuepro_outbox (destination, position)
  WHERE (error IS NULL OR error LIKE 'unknown:%');

INSERT INTO queuepro_outbox (id, consumer, payload) VALUES
  ('7d1f0c52-5b0e-4c57-9a55-0d6f3c1e8b21', 'test', '{"url":"TARGET_URL"}');
