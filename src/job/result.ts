import { EchoFilter } from './echo-filter.js';
import { fieldNamed } from './fields.js';
import type { Job } from './job.js';
import { rewriteJson } from './json-rewrite.js';
import { encodeString } from './json-scan.js';
import type { CallResponse } from './response.js';
import { HIDDEN, isSecretHeader, secretsOf } from './secrets.js';
import { withoutUserinfoIn } from './show-url.js';
import { withoutCredentials } from './without-credentials.js';

const CREDENTIAL_NAME = /authentication|headers|\\u00(?:2f|3a|[4-7])/i;
const URL_START = /:\\*\//;

/** Other JSON is copied unread. An @ alone is only an e-mail address. */
function mayHoldCredential(json: string): boolean {
  if (CREDENTIAL_NAME.test(json)) return true;
  return json.includes('@') && json.includes('/') && URL_START.test(json);
}

/**
 * The message for the success queue: the job without its credentials, and the response without
 * echoes of them or of `extraSecrets`.
 */
export function buildResult(
  job: Job,
  id: string,
  tries: number,
  response: CallResponse,
  extraSecrets: readonly string[],
): Buffer {
  const secrets = [...extraSecrets, ...secretsOf(job.call)];
  const members = publicMembers(job, secrets);
  const answer = responseJson(response, new EchoFilter(secrets));
  return Buffer.from(
    `{${members}"job_id":${encodeString(id)},"tries":${tries},"response":${answer}}`,
  );
}

/** Each member with its comma. An `authentication` inside the body is added to `secrets`. */
function publicMembers(job: Job, secrets: string[]): string {
  let members = '';
  for (const [name, member] of job.document.members()) {
    const field = fieldNamed(name);
    if (field === 'authentication' || field === 'job_id') continue;
    if (name === 'tries' || name === 'response') continue;
    const json = member.compactText;
    const isClean = field !== 'headers' && !mayHoldCredential(json);
    members += `${encodeString(name)}:${isClean ? json : withoutCredentials(json, name, secrets)},`;
  }
  return members;
}

function responseJson(response: CallResponse, echoes: EchoFilter): string {
  const body = bodyJson(response, echoes) + (response.isBinary ? ',"encoding":"base64"' : '');
  const truncated = response.truncated ? ',"truncated":true' : '';
  return `{"status":${response.status},"headers":${headersJson(response.headers, echoes)},"body":${body}${truncated}}`;
}

function headersJson(headers: CallResponse['headers'], echoes: EchoFilter): string {
  const json = JSON.stringify(headers);
  const names = Object.keys(headers);
  if (!names.some(isSecretHeader) && !echoes.mayMatch(json) && !json.includes('@')) return json;
  const shown = names
    .filter((name) => !isSecretHeader(name))
    .map((name) => [name, withoutUserinfoIn(echoes.hide(headers[name]!, name))]);
  return JSON.stringify(Object.fromEntries(shown));
}

/** A response's body as JSON, without echoes of secrets. */
export function bodyJson(response: CallResponse, echoes: EchoFilter): string {
  if (response.isBinary) return `"${binaryBody(response, echoes)}"`;
  if (response.truncated) return JSON.stringify(echoes.hideCutOff(response.text));
  const json = response.bodyJson().text;
  if (!echoes.mayMatch(json)) return json;
  return rewriteJson(json, {
    string: (text, name) => echoes.hide(text, name),
    literal: (literal) => (echoes.hide(literal) === HIDDEN ? `"${HIDDEN}"` : literal),
    // A plain word is a field's name, even if somebody chose "password" for a password.
    name: (name) => (/^[a-z_]*$/i.test(name) ? name : echoes.hide(name)),
  });
}

function binaryBody({ body }: CallResponse, echoes: EchoFilter): string {
  return Buffer.from(echoes.hide(body.toString('latin1')), 'latin1').toString('base64');
}
