import { fieldNamed } from './fields.js';
import { JsonDocument } from './json-document.js';
import { rewriteJson } from './json-rewrite.js';
import { isSecretHeader, looksLikeKey, secretsOfPair } from './secrets.js';
import { withoutUserinfo, withoutUserinfoIn } from './show-url.js';

/** How many times over JSON inside a string is looked into. */
export const MAX_EMBEDDING = 3;

const JSON_WITH_CREDENTIAL = /^\s*[[{][^]*?(?:authentication|headers)/i;

/**
 * Compact JSON, the value of the member `name`, without its credentials. Those that a target
 * could echo are added to `secrets`.
 */
export function withoutCredentials(
  json: string,
  name: string,
  secrets: string[],
  embedding = 0,
): string {
  return rewriteJson(
    json,
    {
      picks: (member, parent) =>
        fieldNamed(member) === 'authentication' ||
        (fieldNamed(parent) === 'headers' && isSecretHeader(member)),
      picked: (value, member) => {
        if (fieldNamed(member) === 'authentication') addSecrets(value, member, secrets);
        return undefined;
      },
      string: (text, member) => {
        const rest = withoutFormCredential(withoutCredentialsIn(text, secrets, embedding), secrets);
        if (!rest.includes('@')) return rest;
        return withoutUserinfoIn(fieldNamed(member) === 'url' ? withoutUserinfo(rest) : rest);
      },
    },
    name,
  );
}

/** The same for a text that may be JSON, such as a body. It is not touched if it holds none. */
function withoutCredentialsIn(text: string, secrets: string[], embedding: number): string {
  if (embedding >= MAX_EMBEDDING || !JSON_WITH_CREDENTIAL.test(text)) return text;
  let json: string;
  try {
    json = JsonDocument.parse(Buffer.from(text)).compactText;
  } catch {
    return text;
  }
  const rest = withoutCredentials(json, '', secrets, embedding + 1);
  return rest === json ? text : rest;
}

function withoutFormCredential(text: string, secrets: string[]): string {
  if (!/(?:^|&)authentication=/i.test(text) || /\s/.test(text)) return text;
  const kept = text.split('&').filter((field) => {
    const [[name, value] = ['', '']] = new URLSearchParams(field);
    if (fieldNamed(name) !== 'authentication') return true;
    addSecrets(JSON.stringify(value), name, secrets);
    return false;
  });
  return kept.join('&');
}

/** An `authentication` in a body may also be a token, or an object with a password in it. */
export function addSecrets(json: string, name: string, secrets: string[]): void {
  const string = (text: string, member: string): string => {
    if (member === name && text.includes(':')) secrets.push(...secretsOfPair(text));
    else if (isSecretHeader(member) && looksLikeKey(text)) secrets.push(text);
    return text;
  };
  rewriteJson(json, { string }, name);
}
