import { kindOf, readFields, type Report } from '../job/fields.js';
import { newJobId, readJobId } from '../job/job-id.js';
import { InvalidJobError, type JobInput } from '../job/job.js';
import { isObject, JsonDocument, jsonText } from '../job/json-document.js';

/** Runs one statement, whose parameters are written `$1`, `$2` and so on. */
export type Query = (sql: string, values: string[]) => PromiseLike<unknown>;

/** The caller's open transaction: a `pg` client, or a function that runs SQL inside it. */
export type Transaction = Query | { query: Query };

/**
 * Adds a job that runs if `transaction` commits, and resolves with its id. A string or a Buffer is
 * the job's JSON. The job's other fields are checked by the relay, which knows the consumer's rules.
 */
export async function writeJob(
  transaction: Transaction,
  consumer: string,
  job: JobInput | string | Buffer,
): Promise<string> {
  const document = documentOf(typeof job === 'string' ? Buffer.from(job) : job);
  if (!isObject(document.value)) {
    throw new InvalidJobError(`a job must be an object with a url, got ${kindOf(document.value)}`);
  }
  const refuse: Report = (field, problem) => {
    throw new InvalidJobError(`${field} ${problem}`);
  };
  const givenId = readJobId(readFields(document, refuse).get('job_id'), refuse);
  const rowId = await insert(transaction, 'consumer', consumer, document);
  return givenId ?? rowId;
}

/**
 * Adds an event that is published if `transaction` commits, and resolves with its message id.
 * A Buffer is the event's JSON.
 */
export async function writeEvent(
  transaction: Transaction,
  topic: string,
  data: unknown,
): Promise<string> {
  return insert(transaction, 'topic', topic, documentOf(data));
}

function documentOf(value: unknown): JsonDocument {
  return JsonDocument.parse(Buffer.isBuffer(value) ? value : Buffer.from(jsonText(value)));
}

async function insert(
  transaction: Transaction,
  column: 'consumer' | 'topic',
  name: string,
  payload: JsonDocument,
): Promise<string> {
  if ('idleCount' in transaction) {
    throw new TypeError(
      'Expected the client that holds your transaction, got a pg Pool, which would commit the row by itself. Pass the client from pool.connect().',
    );
  }
  // Made here rather than read back, since every ORM returns rows in a shape of its own.
  const id = newJobId();
  const sql = `INSERT INTO queuepro_outbox (id, ${column}, payload) VALUES (CAST($1 AS uuid), $2, $3)`;
  const values = [id, name, payload.text];
  await (typeof transaction === 'function'
    ? transaction(sql, values)
    : transaction.query(sql, values));
  return id;
}
