/** The message of anything that can be thrown, even a value that cannot be made a string. */
export function errorMessage(error: unknown): string {
  try {
    const { message, code } = Object(error) as { message?: unknown; code?: unknown };
    // A failed connection to a name with several addresses has a code but an empty message.
    return String([message, code].find((part) => typeof part === 'string' && part) ?? error);
  } catch {
    return 'an unprintable value';
  }
}
