import { unescape } from 'node:querystring';
import { kindOf, type Fields, type Report } from './fields.js';
import { METHODS, type Call, type JobRules, type Method } from './job.js';
import { isObject, type JsonDocument } from './json-document.js';
import { JSON_TYPE } from './media-type.js';
import { memoized } from './memoized.js';
import { encodeBody } from './request-body.js';
import { readHeaders } from './request-headers.js';

const MAX_TEXT_LENGTH = 64 * 1024;
const TOO_LONG = `must be at most ${MAX_TEXT_LENGTH} characters`;

/** The request that a job or a callback describes. It is of no use if anything was reported. */
export function parseCall(fields: Fields, rules: JobRules, report: Report): Call | undefined {
  const bodyField = fields.get('body');
  const lifted = fields.has('authentication') ? undefined : authenticationIn(bodyField);
  const target = readUrl(fields.get('url')?.value, report);
  const method = readMethod(fields.get('method')?.value ?? 'POST', report);
  const given = readAuthentication(fields.get('authentication')?.value ?? lifted, report);
  if (!target || !method) return undefined;
  const { origin } = target;

  const headersField = fields.get('headers');
  const headers = headersField ? readHeaders(headersField, target, report) : {};
  const pair = given ?? (headers.authorization ? undefined : userinfoOf(target));
  if (pair !== undefined) headers.authorization = basic(pair);

  const contentType = headers['content-type'] || JSON_TYPE;
  const kept = lifted ? bodyField?.members().filter(([n]) => n !== 'authentication') : undefined;
  const body = bodyField && encodeBody(bodyField, kept, method, contentType, report);
  if (body) headers['content-type'] = contentType;

  const credential = readCredential(fields.get('credential')?.value, origin, rules, report);
  return { origin, path: target.pathname + target.search, method, headers, body, credential };
}

function readUrl(value: unknown, report: Report): URL | void {
  if (value === undefined) return report('url', 'is required');
  if (typeof value !== 'string') return report('url', `must be a string, got ${kindOf(value)}`);
  const url = value.trim();
  if (url.length > MAX_TEXT_LENGTH) return report('url', TOO_LONG);
  if (!/^https?:\/\//i.test(url)) return report('url', 'must begin with http:// or https://');
  // The URL parser would drop these silently, and call some other address.
  if (/[\t\r\n]/.test(url)) return report('url', 'must not contain a line break or a tab');
  return (
    URL.parse(url) ??
    report('url', 'is not a valid URL; check its host and port, and percent-encode any password')
  );
}

function readMethod(value: unknown, report: Report): Method | void {
  const spelling = typeof value === 'string' ? value.trim().toUpperCase() : undefined;
  const index = METHODS.indexOf(spelling as Method);
  return METHODS[index] ?? report('method', `must be one of ${METHODS.join(', ')}`);
}

function readAuthentication(value: unknown, report: Report): string | void {
  if (value === undefined) return;
  if (typeof value !== 'string') {
    return report('authentication', `must be a "user:password" string, got ${kindOf(value)}`);
  }
  if (!value.includes(':'))
    return report('authentication', 'must be "user:password", but has no colon');
  return value.length > MAX_TEXT_LENGTH ? report('authentication', TOO_LONG) : value;
}

function authenticationIn(body: JsonDocument | undefined): string | undefined {
  const pair = isObject(body?.value) ? body.value.authentication : undefined;
  return typeof pair === 'string' && pair.includes(':') ? pair : undefined;
}

function userinfoOf({ username, password }: URL): string | undefined {
  return username || password ? `${unescape(username)}:${unescape(password)}` : undefined;
}

const basic = memoized((pair) => `Basic ${Buffer.from(pair).toString('base64')}`);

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
