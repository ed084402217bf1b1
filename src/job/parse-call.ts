import { unescape } from 'node:querystring';
import { Check, passesChecks } from './field-check.js';
import { kindOf, type Fields, type Report } from './fields.js';
import { METHODS, type Call, type JobRules, type Method } from './job.js';
import { isObject, type JsonDocument } from './json-document.js';
import { JSON_TYPE } from './media-type.js';
import { encodeBody } from './request-body.js';
import { readHeaders } from './request-headers.js';

const MAX_TEXT_LENGTH = 64 * 1024;

class CallFields {
  @Check(urlProblem)
  readonly url: unknown;

  @Check(({ method }: CallFields) =>
    METHODS.includes(method as Method) ? undefined : `must be one of ${METHODS.join(', ')}`,
  )
  readonly method: unknown;

  @Check(authenticationProblem)
  readonly authentication: unknown;

  readonly target: URL | null;

  constructor(fields: Fields, liftedAuthentication: string | undefined) {
    const url = fields.get('url')?.value;
    const method = fields.get('method')?.value ?? 'POST';
    this.url = typeof url === 'string' ? url.trim() : url;
    this.method = typeof method === 'string' ? method.trim().toUpperCase() : method;
    this.authentication = fields.get('authentication')?.value ?? liftedAuthentication;
    const isShortText = typeof this.url === 'string' && this.url.length <= MAX_TEXT_LENGTH;
    this.target = isShortText ? URL.parse(this.url) : null;
  }
}

function urlProblem({ url, target }: CallFields): string | undefined {
  if (url === undefined) return 'is required';
  if (typeof url !== 'string') return `must be a string, got ${kindOf(url)}`;
  if (url.length > MAX_TEXT_LENGTH) return `must be at most ${MAX_TEXT_LENGTH} characters`;
  if (!/^https?:\/\//i.test(url)) return 'must begin with http:// or https://';
  // The URL parser would drop these silently, and call some other address.
  if (/[\t\r\n]/.test(url)) return 'must not contain a line break or a tab';
  if (target) return undefined;
  return 'is not a valid URL; check its host and port, and percent-encode any password';
}

function authenticationProblem({ authentication }: CallFields): string | undefined {
  if (authentication === undefined) return undefined;
  if (typeof authentication !== 'string') {
    return `must be a "user:password" string, got ${kindOf(authentication)}`;
  }
  if (!authentication.includes(':')) return 'must be "user:password", but has no colon';
  if (authentication.length <= MAX_TEXT_LENGTH) return undefined;
  return `must be at most ${MAX_TEXT_LENGTH} characters`;
}

/** The request that a job or a callback describes. It is of no use if anything was reported. */
export function parseCall(fields: Fields, rules: JobRules, report: Report): Call | undefined {
  const bodyField = fields.get('body');
  const lifted = fields.has('authentication') ? undefined : authenticationIn(bodyField);
  const checked = new CallFields(fields, lifted);
  const { target } = checked;
  if (!passesChecks(checked, report) || !target) return undefined;
  const method = checked.method as Method;
  const { origin } = target;

  const headersField = fields.get('headers');
  const headers = headersField ? readHeaders(headersField, target, report) : {};
  const pair = checked.authentication ?? (headers.authorization ? undefined : userinfoOf(target));
  if (typeof pair === 'string') headers.authorization = `Basic ${base64(pair)}`;

  const contentType = headers['content-type'] || JSON_TYPE;
  const kept = lifted ? bodyField?.members().filter(([n]) => n !== 'authentication') : undefined;
  const body = bodyField && encodeBody(bodyField, kept, method, contentType, report);
  if (body) headers['content-type'] = contentType;

  const credential = readCredential(fields.get('credential')?.value, origin, rules, report);
  return { origin, path: target.pathname + target.search, method, headers, body, credential };
}

function authenticationIn(body: JsonDocument | undefined): string | undefined {
  const pair = isObject(body?.value) ? body.value.authentication : undefined;
  return typeof pair === 'string' && pair.includes(':') ? pair : undefined;
}

function userinfoOf({ username, password }: URL): string | undefined {
  return username || password ? `${unescape(username)}:${unescape(password)}` : undefined;
}

function base64(text: string): string {
  return Buffer.from(text).toString('base64');
}

function readCredential(
  name: unknown,
  origin: string,
  rules: JobRules,
  report: Report,
): string | undefined {
  if (name === undefined) return undefined;
  const origins = typeof name === 'string' ? rules.credentialOrigins.get(name) : undefined;
  // An unknown name is not quoted: it may be the secret itself, put here by mistake.
  if (!origins) report('credential', 'must be the name of an entry under "credentials"');
  else if (!origins.includes(origin)) {
    report('credential', `"${name as string}" may not be sent to ${origin}; see its origins`);
  }
  return name as string;
}
