export interface OutboxOptions {
  /** A PostgreSQL connection URL. */
  url: string;
}
