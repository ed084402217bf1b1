/** Kept in the file's `user_version`. */
export const FORMAT_VERSION = 1;

/** A slot's `holder` is one of these, or the id of the subscription that is handling it. */
export const READY = 0;
export const WAITING = -1;

/**
 * A message is written once. What changes is its slot, a row of a few bytes, so holding a large
 * message costs no more than holding a small one. Triggers keep each queue's counts, because
 * counting a million rows would stall the event loop.
 */
export const SCHEMA = `
  CREATE TABLE store.queues (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    topology TEXT,
    ttl_ms INTEGER,
    session TEXT, -- set on a listener's queue, which ends with that session
    ready INTEGER NOT NULL DEFAULT 0,
    waiting INTEGER NOT NULL DEFAULT 0
  );
  CREATE TABLE store.exchanges (name TEXT PRIMARY KEY, type TEXT NOT NULL) WITHOUT ROWID;
  CREATE TABLE store.bindings (
    exchange TEXT, routing_key TEXT, queue TEXT,
    PRIMARY KEY (exchange, routing_key, queue)
  ) WITHOUT ROWID;
  CREATE TABLE store.subscriptions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    queue TEXT NOT NULL,
    session TEXT NOT NULL
  );
  CREATE TABLE store.messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    envelope TEXT NOT NULL, -- JSON: { headers, properties }
    body BLOB NOT NULL
  );
  CREATE TABLE store.slots (
    queue INTEGER, holder INTEGER, message INTEGER,
    due_at INTEGER,
    expires_at INTEGER,
    redelivered INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (queue, holder, message)
  ) WITHOUT ROWID;
  CREATE INDEX store.slots_due ON slots (due_at) WHERE holder = ${WAITING};
  CREATE INDEX store.slots_expiry ON slots (expires_at)
    WHERE holder = ${READY} AND expires_at IS NOT NULL;

  CREATE TRIGGER store.slot_added AFTER INSERT ON slots BEGIN
    UPDATE queues SET
      ready = ready + (new.holder = ${READY}),
      waiting = waiting + (new.holder = ${WAITING})
    WHERE id = new.queue;
  END;
  CREATE TRIGGER store.slot_moved AFTER UPDATE OF holder ON slots BEGIN
    UPDATE queues SET
      ready = ready + (new.holder = ${READY}) - (old.holder = ${READY}),
      waiting = waiting + (new.holder = ${WAITING}) - (old.holder = ${WAITING})
    WHERE id = new.queue;
  END;
  CREATE TRIGGER store.slot_removed AFTER DELETE ON slots BEGIN
    DELETE FROM messages WHERE id = old.message;
    UPDATE queues SET
      ready = ready - (old.holder = ${READY}),
      waiting = waiting - (old.holder = ${WAITING})
    WHERE old.holder <= ${READY} AND id = old.queue;
  END;
`;
