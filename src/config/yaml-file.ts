import { readFileSync } from 'node:fs';
import { FAILSAFE_SCHEMA, loadAll, mergeTag, nullCoreTag, YAMLException } from 'js-yaml';
import { errorMessage } from '../error-message.js';
import { ConfigError } from './config-error.js';

/** Values stay text until their key says what they are, so a password of `007` keeps its zeros. */
const SCHEMA = FAILSAFE_SCHEMA.withTags(nullCoreTag, mergeTag);

/** YAML would read such a secret as a comment or an anchor, and the key as empty. */
const SWALLOWED_SECRET = /^[ \t]*[\w.-]*(?:password|passphrase|secret|token): +(?:#\S|&\S+\s*$)/i;

/** A top-level block such as `defaults: &defaults`. */
const ANCHORED_KEY = /^[\w.-]+(?=: +&)/gm;

export interface YamlFile {
  file: string;
  documents: unknown[];
  /** Keys that may be there only to be merged into others. */
  anchoredKeys: string[];
}

export function readYamlFile(file: string): YamlFile {
  let text: string;
  let documents: unknown[];
  try {
    text = new TextDecoder().decode(readFileSync(file));
    documents = loadAll(text, { schema: SCHEMA });
  } catch (error) {
    throw new ConfigError([describeFailure(error)], file);
  }
  const problems = text
    .split('\n')
    .flatMap((line, index) =>
      SWALLOWED_SECRET.test(line)
        ? `line ${index + 1}: put a value that starts with # or & in quotes`
        : [],
    );
  if (problems.length > 0) throw new ConfigError(problems, file);
  return { file, documents, anchoredKeys: text.match(ANCHORED_KEY) ?? [] };
}

/** js-yaml's message quotes the file, and its reasons quote aliases and tags: all may be secret. */
function describeFailure(error: unknown): string {
  if (!(error instanceof YAMLException)) return `cannot be read: ${errorMessage(error)}`;
  const { mark, reason } = error;
  const where = mark ? `line ${mark.line + 1}, column ${mark.column + 1}` : 'YAML';
  if (/\b(alias|tag)\b/.test(reason)) {
    return `${where}: unknown alias or tag; put a value that starts with * or ! in quotes`;
  }
  if (reason.includes('null byte')) return 'expected UTF-8 text, got zero bytes; save it as UTF-8';
  if (/duplicated|tab char/.test(reason)) return `${where}: ${reason}`;
  return `${where}: ${reason}; check the indentation, and put values with special characters in quotes`;
}
