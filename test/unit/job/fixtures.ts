import fc from 'fast-check';
import { JsonDocument } from '../../../src/job/json-document.js';
import { parseJob } from '../../../src/job/parse-job.js';
import { CallResponse } from '../../../src/job/response.js';

export const url = 'https://partner.example/members';

export const rules = {
  maxJobBytes: 1000,
  maxTimeoutMs: 60_000,
  maxTries: 10,
  minRetryDelayMs: 100,
  maxRetryDelayMs: 3_600_000,
  credentialOrigins: new Map([['partner', ['https://partner.example']]]),
};

export const seeded = { seed: 7420, numRuns: 300 };

export function bytesOf(job) {
  if (Buffer.isBuffer(job)) return job;
  return Buffer.from(typeof job === 'string' ? job : JSON.stringify(job));
}

export const documentOf = (json) => JsonDocument.parse(bytesOf(json));
export const jobOf = (job) => parseJob(documentOf(job), rules);
export const base64 = (text) => Buffer.from(text).toString('base64');

export function responseOf(body, type = 'application/json', headers = {}) {
  const all = type ? { 'content-type': type, ...headers } : headers;
  return new CallResponse(200, all, bytesOf(body), false);
}

const string = fc
  .oneof(fc.string({ unit: 'grapheme' }), fc.string({ unit: fc.constantFrom(...'"\\{}[],: 1') }))
  .map((text) => JSON.stringify(text));

const commaSeparated = (lists) => lists.flatMap((list, index) => (index ? [',', ...list] : list));

/** The tokens of a JSON value, with numbers and keys that JSON.parse would not give back. */
export const jsonTokens = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    fc.stringMatching(/^-?[1-9]\d{0,24}(\.\d{1,5}0)?([eE][+-]?\d{1,3})?$/).map((n) => [n]),
    fc.oneof(string, fc.constantFrom('true', 'false', 'null')).map((token) => [token]),
    fc.array(tie('value'), { maxLength: 4 }).map((items) => ['[', ...commaSeparated(items), ']']),
    fc.array(tie('member'), { maxLength: 4 }).map((all) => ['{', ...commaSeparated(all), '}']),
  ),
  member: fc
    .tuple(fc.oneof(string, fc.constantFrom('"2"', '"1"', '"__proto__"')), tie('value'))
    .map(([name, value]) => [name, ':', ...value]),
})).value;
