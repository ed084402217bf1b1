import pg from 'pg';
import type { Database } from './database.js';
import { OUTBOX_VERSION, WAITING } from './schema.js';

const BATCH_ROWS = 1000;
const BATCH_BYTES = 4 * 1024 * 1024;
/** Time for the relay of another service to take its rows before they are called unknown. */
const UNKNOWN_AFTER = '3 seconds';

export interface Row {
  readonly id: string;
  readonly bytes: number;
  /** Null if it is too large to be worth reading. */
  readonly payload: string | null;
}

export interface BadRow {
  readonly id: string;
  readonly error: string;
}

/** There is no cursor, so a row that commits late is simply found late. */
function oldestWaiting(destination: string): string {
  return `FROM queuepro_outbox
    WHERE destination = ${destination} AND version = ${OUTBOX_VERSION} AND ${WAITING}
    ORDER BY position`;
}

export async function destinationsWithRows(
  database: Database,
  names: readonly string[],
): Promise<string[]> {
  const rows = await database.read<{ name: string }>(
    `SELECT name FROM unnest(ARRAY[${names.map(pg.escapeLiteral).join()}]::text[]) AS name,
       LATERAL (SELECT ${oldestWaiting('name')} LIMIT 1) AS oldest`,
  );
  return rows.map(({ name }) => name);
}

/** Locks the oldest rows that no other relay holds, until the transaction ends. */
export async function claim(
  client: pg.ClientBase,
  destination: string,
  maxRowBytes: number,
): Promise<Row[]> {
  // Fails now if the right to delete is missing, instead of after every sending of the same rows.
  await client.query('DELETE FROM queuepro_outbox WHERE false');
  const { rows } = await client.query<Row>(
    `SELECT id, bytes, CASE WHEN bytes <= $2::bigint THEN payload END AS payload
     FROM (
       SELECT *, sum(bytes) OVER (ROWS UNBOUNDED PRECEDING) - bytes AS bytes_before
       FROM (
         SELECT id, payload, octet_length(payload) AS bytes ${oldestWaiting('$1')}
         LIMIT ${BATCH_ROWS} FOR UPDATE SKIP LOCKED
       ) AS locked
     ) AS summed
     WHERE bytes_before < ${BATCH_BYTES}`,
    [destination, maxRowBytes],
  );
  return rows;
}

export async function remove(client: pg.ClientBase, ids: readonly string[]): Promise<void> {
  if (ids.length === 0) return;
  await client.query('DELETE FROM queuepro_outbox WHERE id = ANY($1::uuid[])', [ids]);
}

export async function setAside(client: pg.ClientBase, rows: readonly BadRow[]): Promise<void> {
  if (rows.length === 0) return;
  // A cause may name a field of the job, and must be storable in any encoding the database has.
  const errors = rows.map(({ error }) => error.replace(/[^ -~]/g, '?'));
  await client.query(
    `UPDATE queuepro_outbox SET error = bad.error
     FROM unnest($1::uuid[], $2::text[]) AS bad (id, error) WHERE queuepro_outbox.id = bad.id`,
    [rows.map(({ id }) => id), errors],
  );
}

/** Marks some of the rows that this relay cannot send. One that can still takes them. */
export async function markUnknown(
  client: pg.ClientBase,
  known: readonly string[],
): Promise<BadRow[]> {
  const { rows } = await client.query<BadRow>(
    `UPDATE queuepro_outbox SET error = CASE version
       WHEN ${OUTBOX_VERSION} THEN 'unknown: no relay has taken it; is ' || destination || ' configured?'
       ELSE 'unknown: its version is ' || version || ', not ${OUTBOX_VERSION}; upgrade QueuePro'
     END
     WHERE id = ANY(ARRAY(
       SELECT id FROM queuepro_outbox
       WHERE error IS NULL AND (destination <> ALL($1::text[]) OR version <> ${OUTBOX_VERSION})
         AND created_at < now() - interval '${UNKNOWN_AFTER}'
       LIMIT ${BATCH_ROWS} FOR UPDATE SKIP LOCKED
     ))
     RETURNING id, error`,
    [known],
  );
  return rows;
}
