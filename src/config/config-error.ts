/** Everything that is wrong with a configuration. No problem quotes a secret. */
export class ConfigError extends Error {
  override readonly name = 'ConfigError';

  constructor(
    readonly problems: string[],
    source = 'The configuration',
  ) {
    const count = problems.length === 1 ? 'a problem' : `${problems.length} problems`;
    super([`${source} has ${count}:`, ...problems].join('\n  - '));
  }
}
