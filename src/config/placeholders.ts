export type Environment = Readonly<Record<string, string | undefined>>;

export class PlaceholderError extends Error {}

/** The shell's `:-` is taken too, or `${TOKEN:-}` would make `-` the token. */
const PLACEHOLDER = /^([\w.-]+)(?::-?(.*))?$/s;

/**
 * Fills in `${NAME}` and `${NAME:default}`; `\${` stands for itself. An empty variable counts as
 * unset, so that a secret which failed to arrive cannot quietly turn a protection off.
 */
export function fillPlaceholders(text: string, env: Environment): string {
  const start = text.indexOf('${');
  if (start === -1) return text;
  if (text[start - 1] === '\\') {
    return text.slice(0, start - 1) + '${' + fillPlaceholders(text.slice(start + 2), env);
  }
  const end = closingBrace(text, start + 1);
  const [, name, fallback] = (end && PLACEHOLDER.exec(text.slice(start + 2, end))) || [];
  if (!end || !name) {
    throw new PlaceholderError('expected ${NAME} or ${NAME:default}; for a plain ${ write \\${');
  }
  let value = Object.hasOwn(env, name) ? env[name] : undefined;
  if (!value) {
    if (fallback === undefined) {
      throw new PlaceholderError(
        `the environment variable ${name} is unset or empty; set it, or write \${${name}:default}`,
      );
    }
    value = fillPlaceholders(fallback, env);
  }
  return text.slice(0, start) + value + fillPlaceholders(text.slice(end + 1), env);
}

/** A default may hold braces of its own: another placeholder, or `{operation}`. */
function closingBrace(text: string, opening: number): number | undefined {
  for (let index = opening, depth = 0; index < text.length; index++) {
    if (text[index] === '{') depth++;
    if (text[index] === '}' && --depth === 0) return index;
  }
  return undefined;
}
