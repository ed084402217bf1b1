import pg from 'pg';

const MAX_CONNECTIONS = 4;
const CONNECT_TIMEOUT_MS = 5_000;
const STATEMENT_TIMEOUT_MS = 5_000;
/** Beyond the server's own timeout, so reached only when the server is silent. */
const ANSWER_TIMEOUT_MS = STATEMENT_TIMEOUT_MS + 2_000;
/** When the server takes back the rows of a relay that has frozen or lost its network. */
const ABANDONED_AFTER_MS = 20_000;

/**
 * Local to the transaction, because a pooler such as PgBouncer keeps no session. Sorting is off
 * because statistics lag behind a sudden backlog, which would be sorted whole for every batch.
 */
const SETTINGS = `
  SET LOCAL statement_timeout = ${STATEMENT_TIMEOUT_MS};
  SET LOCAL idle_in_transaction_session_timeout = ${ABANDONED_AFTER_MS};
  SET LOCAL enable_sort = off;`;

const ignore = (): undefined => undefined;

/** A few connections, shared first come, first served. No statement on them waits for ever. */
export class Database {
  /** Where it is, without credentials. */
  readonly description: string;
  private readonly pool: pg.Pool;
  private readonly clients = new Set<pg.Client>();

  constructor(url: string) {
    const { host, pathname } = new URL(url);
    this.description = `PostgreSQL at ${host}${pathname}`;
    const { clients } = this;
    // Given to the pool, the connect timeout would also cut short the wait for a turn.
    class Client extends pg.Client {
      constructor() {
        super({
          connectionString: url,
          fallback_application_name: 'queuepro outbox',
          connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
          query_timeout: ANSWER_TIMEOUT_MS,
        });
        clients.add(this);
        // A broken connection also fails its next statement, and is reported there.
        this.on('error', ignore).on('end', () => clients.delete(this));
      }
    }
    this.pool = new pg.Pool({ Client, max: MAX_CONNECTIONS }).on('error', ignore);
  }

  /** One statement without parameters, in one round trip. */
  async read<Row extends pg.QueryResultRow>(sql: string): Promise<Row[]> {
    const results = (await this.pool.query(SETTINGS + sql)) as unknown as pg.QueryResult<Row>[];
    return results.at(-1)!.rows;
  }

  async transaction<Result>(work: (client: pg.ClientBase) => Promise<Result>): Promise<Result> {
    const client = await this.pool.connect();
    let committed = false;
    try {
      await client.query(`BEGIN ISOLATION LEVEL READ COMMITTED; ${SETTINGS}`);
      const result = await work(client);
      await client.query('COMMIT');
      committed = true;
      return result;
    } finally {
      // Dropping the connection rolls back, with no wait for a server that may be silent.
      client.release(!committed);
    }
  }

  /** Does not wait. Open transactions roll back. */
  close(): void {
    void this.pool.end();
    for (const client of this.clients) client.connection.stream.destroy();
  }
}
