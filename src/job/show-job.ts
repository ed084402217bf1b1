import { unescape } from 'node:querystring';
import { EchoFilter } from './echo-filter.js';
import { fieldNamed, isAbsent } from './fields.js';
import { InvalidJobError } from './job.js';
import { JsonDocument } from './json-document.js';
import { rewriteJson } from './json-rewrite.js';
import { HIDDEN, isSecretHeader, queryOf, secretsOfHeader, secretsOfPair } from './secrets.js';
import { showUrl, showUrlsIn } from './show-url.js';
import { addSecrets, MAX_EMBEDDING } from './without-credentials.js';

const SECRET_NAME =
  /^auth(?:entication|orization)?$|passw(?:or)?d|secret|^session[-_]?id$|AuthContext$|(?:api|private)[-_]?key|(?:^|access|refresh|auth|api)[-_]?token$/i;

/** Part of every name above and of `headers`. A body without one is not worth parsing. */
const SECRET_CLUE = /auth|passw|secret|session|key|token|headers/i;

const LOOKS_LIKE_JSON = /^\s*[[{"][^"']*["']/;

/** A view of any message for people, with its secrets hidden. JSON.stringify can write it. */
export function showJob(bytes: Buffer): unknown {
  let document: JsonDocument;
  try {
    document = JsonDocument.parse(bytes);
  } catch (error) {
    if (error instanceof InvalidJobError) return { size: bytes.length, error: error.message };
    throw error;
  }
  const secrets: string[] = [];
  const json = hideSecrets(document, secrets, 0);
  const echoes = new EchoFilter(secrets);
  return JSON.parse(
    rewriteJson(json, { string: (text, name) => echoes.hide(text, name), literal: showLiteral }),
  );
}

/** The values that `showJob` would hide in a request's body, be it JSON or a form. */
export function secretsInBody(body: string): string[] {
  const secrets: string[] = [];
  if (SECRET_CLUE.test(body)) showText(body, secrets, 0);
  return secrets;
}

/** Adds what it hides to `secrets`, so that copies elsewhere can be hidden too. */
function hideSecrets(document: JsonDocument, secrets: string[], embedding: number): string {
  return rewriteJson(document.compactText, {
    picks: (name, parent) =>
      SECRET_NAME.test(name) ||
      // A list of names and values is not a valid `headers`, but an invalid job is shown too.
      (fieldNamed(parent) === 'headers' && (isSecretHeader(name) || /^value$|[:\s]/i.test(name))),
    picked: (json, name) => {
      const value: unknown = JSON.parse(json);
      if (typeof value === 'string') {
        const isPair = fieldNamed(name) === 'authentication';
        secrets.push(...(isPair ? secretsOfPair(value) : [value, ...secretsOfHeader(name, value)]));
      } else addSecrets(json, name, secrets);
      return isAbsent(value) ? json : `"${HIDDEN}"`;
    },
    name: showUrlsIn,
    string: (text, name) => {
      const field = fieldNamed(name);
      if (field === 'headers') return text && HIDDEN;
      // This is no name, but the secret itself, put here by mistake.
      if (field === 'credential' && /[:\s]|.{32}/.test(text)) return HIDDEN;
      if (field !== 'url' || LOOKS_LIKE_JSON.test(text)) return showText(text, secrets, embedding);
      const url = text.includes('@') ? URL.parse(text) : null;
      if (url?.password)
        secrets.push(...secretsOfPair(unescape(`${url.username}:${url.password}`)));
      for (const [key, value] of queryOf(text)) if (isSecretHeader(key)) secrets.push(value);
      return showUrl(text);
    },
  });
}

function showText(text: string, secrets: string[], embedding: number): string {
  return LOOKS_LIKE_JSON.test(text)
    ? showEmbedded(text, secrets, embedding)
    : hideFormSecrets(showUrlsIn(text), secrets);
}

/** A job that was encoded twice, or that an envelope carries as a string. */
function showEmbedded(text: string, secrets: string[], embedding: number): string {
  if (embedding >= MAX_EMBEDDING) return HIDDEN;
  try {
    return hideSecrets(JsonDocument.parse(Buffer.from(text)), secrets, embedding + 1);
  } catch {
    return /auth|headers|passw|secret/i.test(text) ? HIDDEN : showUrlsIn(text);
  }
}

function hideFormSecrets(text: string, secrets: string[]): string {
  return text.replace(
    /(?<=^|&)([\w%.[\]-]{1,64})=([^&]+)/g,
    (pair, name: string, value: string) => {
      // A nested field is named like `user[password]`.
      if (
        !unescape(name)
          .split(/[[\].]/)
          .some((part) => SECRET_NAME.test(part))
      )
        return pair;
      secrets.push(value, unescape(value.replaceAll('+', ' ')));
      return `${name}=${HIDDEN}`;
    },
  );
}

/** A number that JavaScript would round is shown as a string. */
function showLiteral(json: string): string {
  const mayRound = /^[-\d]/.test(json) && (json.length > 15 || /e[+-]?\d{3}/i.test(json));
  return mayRound && String(Number(json)) !== json ? `"${json}"` : json;
}
