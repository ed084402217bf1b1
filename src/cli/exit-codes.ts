export const EXIT = {
  ok: 0,
  /** The command ran and did not do all that was asked. */
  failed: 1,
  /** The command line or the configuration is wrong, so nothing was tried. */
  usage: 2,
  /** Worth another try later. */
  brokerUnavailable: 3,
} as const;

/** Ends a command with a message for its user. */
export class CommandError extends Error {
  override readonly name = 'CommandError';

  constructor(
    message: string,
    readonly exitCode: number = EXIT.failed,
  ) {
    super(message);
  }
}

/** By name, so that `--help` need not load the modules that define these. */
const CODE_OF_ERROR: Record<string, number> = {
  ConfigError: EXIT.usage,
  UnknownConsumerError: EXIT.usage,
  InvalidSelectionError: EXIT.usage,
  BrokerUnavailableError: EXIT.brokerUnavailable,
};

export function exitCodeOf(error: unknown): number {
  if (error instanceof CommandError) return error.exitCode;
  return (error instanceof Error ? CODE_OF_ERROR[error.name] : undefined) ?? EXIT.failed;
}
