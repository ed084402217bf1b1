import Sqlite from 'libsql';

export function isBusy(error: unknown): boolean {
  return error instanceof Sqlite.SqliteError && error.code.startsWith('SQLITE_BUSY');
}

/**
 * An exclusive lock that the operating system releases when its process dies. Node has no file
 * locks, so this is a transaction that stays open on an empty SQLite file.
 */
export class FileLock {
  private readonly connection: Sqlite.Database;

  constructor(path: string) {
    this.connection = new Sqlite(path);
  }

  /** Throws an error that `isBusy` if another still has it after blocking for `waitMs`. */
  acquire(waitMs = 0): void {
    this.connection.exec(
      `PRAGMA busy_timeout = ${waitMs}; PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE`,
    );
  }

  release(): void {
    this.connection.exec('ROLLBACK');
  }

  close(): void {
    this.connection.close();
  }
}
