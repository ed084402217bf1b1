import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Sqlite from 'libsql';
import { FileLock } from './file-lock.js';
import { FORMAT_VERSION, SCHEMA } from './schema.js';

type Parameter = string | number | Buffer | null;

/** Opening has to wait only for a process that is creating, recovering or closing the file. */
const OPEN_WAIT_MS = 5000;

/** The SQLite file, and the only place that knows the habits of `libsql`. */
export class Database {
  readonly lockDir: string;
  // libsql keeps a closed file open until its statements are garbage collected, but DETACH lets
  // go at once. So the file is attached, as `store`, to an empty connection.
  private readonly connection = new Sqlite(':memory:');
  private readonly statements = new Map<string, Sqlite.Statement<[Parameter[]]>>();
  // SQLite before 3.51.3 can corrupt a file when one process writes while another checkpoints.
  // Checkpoints run inside COMMIT, after SQLite's own lock is gone, so this one covers both.
  private readonly writeLock: FileLock;

  constructor(readonly path: string) {
    this.lockDir = join(dirname(path), 'locks');
    mkdirSync(this.lockDir, { recursive: true, mode: 0o700 });
    createPrivately(path);
    this.writeLock = new FileLock(join(this.lockDir, 'write'));
    try {
      this.connection.exec(`PRAGMA busy_timeout = ${OPEN_WAIT_MS}`);
      this.run('ATTACH ? AS store', path);
      this.ensureFormat();
      this.connection.exec(`
        PRAGMA store.synchronous = FULL;
        PRAGMA fullfsync = ON;
        PRAGMA store.cache_size = -4000;
        PRAGMA store.journal_size_limit = ${32 * 2 ** 20};
        PRAGMA busy_timeout = 0`);
    } catch (error) {
      this.close();
      throw error;
    }
  }

  /** Returns the id of the row that it inserted, if any. */
  run(sql: string, ...parameters: Parameter[]): number {
    return Number(this.prepare(sql).run(parameters).lastInsertRowid);
  }

  row<Row extends unknown[]>(sql: string, ...parameters: Parameter[]): Row | undefined {
    return this.prepare(sql).get(parameters) as Row | undefined;
  }

  rows<Row extends unknown[]>(sql: string, ...parameters: Parameter[]): Row[] {
    return this.prepare(sql).all(parameters) as Row[];
  }

  value<Value>(sql: string, ...parameters: Parameter[]): Value | undefined {
    return this.row<[Value | null]>(sql, ...parameters)?.[0] ?? undefined;
  }

  /** Changes whenever another process has committed. */
  foreignVersion(): number | undefined {
    return this.value('PRAGMA store.data_version');
  }

  /** Never waits: if another process is writing, it throws an error that `isBusy`. */
  transaction<Result>(work: () => Result): Result {
    return this.exclusively(0, () => this.atomically(work));
  }

  /** A write that changes nothing. It also stamps a new file. */
  writeVersion(): void {
    this.connection.exec(`PRAGMA store.user_version = ${FORMAT_VERSION}`);
  }

  /** Moves the write-ahead log into the file, so that its space can be written again. */
  checkpoint(): void {
    this.exclusively(0, () => this.connection.exec('PRAGMA store.wal_checkpoint(RESTART)'));
  }

  close(): void {
    try {
      this.connection.exec('DETACH store');
    } catch {
      // It was never attached, or is left to the garbage collector. What is committed is safe.
    }
    this.statements.clear();
    this.connection.close();
    this.writeLock.close();
  }

  private ensureFormat(): void {
    const version = (): number => this.value('PRAGMA store.user_version') ?? 0;
    if (version() === 0) {
      this.exclusively(OPEN_WAIT_MS, () => {
        if (version() !== 0) return;
        this.connection.exec('PRAGMA store.page_size = 8192; PRAGMA store.journal_mode = WAL');
        this.atomically(() => {
          this.connection.exec(SCHEMA);
          this.writeVersion();
        });
      });
    }
    if (version() > FORMAT_VERSION) {
      throw new Error(
        `it has format ${version()}, and this QueuePro reads up to format ${FORMAT_VERSION}. ` +
          'Upgrade QueuePro, or set broker.data_dir to another directory',
      );
    }
    // A restored backup may have lost the mode.
    this.connection.exec('PRAGMA store.journal_mode = WAL');
  }

  private exclusively<Result>(waitMs: number, work: () => Result): Result {
    this.writeLock.acquire(waitMs);
    try {
      return work();
    } finally {
      this.writeLock.release();
    }
  }

  private atomically<Result>(work: () => Result): Result {
    this.connection.exec('BEGIN IMMEDIATE');
    try {
      const result = work();
      this.connection.exec('COMMIT');
      return result;
    } catch (error) {
      // libsql does not reset a statement that failed, so it would fail again.
      this.statements.clear();
      if (this.connection.inTransaction) this.connection.exec('ROLLBACK');
      throw error;
    }
  }

  // Parameters go as one array: libsql takes a lone Buffer or null for a set of named ones.
  private prepare(sql: string): Sqlite.Statement<[Parameter[]]> {
    let statement = this.statements.get(sql);
    if (!statement) {
      statement = this.connection.prepare<[Parameter[]]>(sql);
      if (/^\s*(SELECT|PRAGMA)/.test(sql)) statement.raw();
      this.statements.set(sql, statement);
    }
    return statement;
  }
}

/** Never opens a file that exists, because closing it would drop this process's locks on it. */
function createPrivately(path: string): void {
  try {
    writeFileSync(path, '', { flag: 'wx', mode: 0o600 });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
  }
}
