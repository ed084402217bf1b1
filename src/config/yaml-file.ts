import { readFileSync } from 'node:fs';
import { FAILSAFE_SCHEMA, loadAll, mergeTag, nullCoreTag, YAMLException } from 'js-yaml';
import { errorMessage } from '../error-message.js';
import { ConfigError } from './config-error.js';

/** Values stay text until their key says what they are, so a password of `007` keeps its zeros. */
const SCHEMA = FAILSAFE_SCHEMA.withTags(nullCoreTag, mergeTag);

/** Lines that look right in an editor, but that YAML reads as something else. */
const TRAPS: [line: RegExp, problem: string][] = [
  [
    /^[ \t]*[\w.-]*(?:password|passphrase|secret|token): +(?:#\S|&\S+\s*$)/i,
    'put a value that starts with # or & in quotes',
  ],
  [/^ *(?:[\w.-]+:?)?\u00a0/, 'expected an ordinary space, got a no-break space; type it again'],
];

/** A top-level block such as `defaults: &defaults`. */
const ANCHORED_KEY = /^[\w.-]+(?=: +&)/gm;

export interface YamlFile {
  file: string;
  documents: unknown[];
  /** Keys that may be there only to be merged into others. */
  anchoredKeys: string[];
}

export function readYamlFile(file: string): YamlFile {
  let problems: string[] = [];
  try {
    const text = new TextDecoder().decode(readFileSync(file));
    problems = text.split('\n').flatMap(trapsOnLine);
    const documents = loadAll(text, { schema: SCHEMA });
    const anchoredKeys = text.match(ANCHORED_KEY) ?? [];
    if (problems.length === 0) return { file, documents, anchoredKeys };
  } catch (error) {
    problems.push(describeFailure(error));
  }
  throw new ConfigError(problems, file);
}

function trapsOnLine(line: string, index: number): string[] {
  return TRAPS.filter(([trap]) => trap.test(line)).map(([, why]) => `line ${index + 1}: ${why}`);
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
