import { readFields } from './fields.js';
import type { Call } from './job.js';
import { JsonDocument, RawJson, jsonObject, objectText } from './json-document.js';
import { JSON_TYPE, isJsonType } from './media-type.js';
import { expectsBody } from './request-body.js';

/** The callback with `fallbackBody`, which is JSON, if it has no body of its own. */
export function withFallbackBody(call: Call, fallbackBody: Buffer): Call {
  if (!takesFallback(call)) return call;
  const headers = { ...call.headers, 'content-type': declaredJsonType(call) ?? JSON_TYPE };
  return { ...call, headers, body: fallbackBody };
}

/** A callback as a job of its own, which parses to the same request as `withFallbackBody` gives. */
export function followUpBody(
  jobBytes: Buffer,
  which: 'callback' | 'failure_callback',
  call: Call,
  id: string,
  fallbackBody: Buffer,
): Buffer {
  const jobFields = readFields(JsonDocument.parse(jobBytes));
  const fields = readFields(jobFields.get(which === 'callback' ? 'callback_data' : which)!);
  const headers = fields.get('headers');
  const isFallback = takesFallback(call);
  // Any `authentication` key, even null, keeps a member of that name in the body.
  const leavesBodyAlone = isFallback || fields.has('authentication');
  return jsonObject({
    job_id: id,
    url: fields.get('url'),
    method: call.method,
    authentication: fields.get('authentication') ?? (leavesBodyAlone ? null : undefined),
    credential: call.credential,
    timeout: jobFields.get('timeout'),
    max_tries: jobFields.get('max_tries'),
    retry_delay: jobFields.get('retry_delay'),
    headers: headers && isFallback && !declaredJsonType(call) ? withoutType(headers) : headers,
    body: isFallback ? new RawJson(fallbackBody) : fields.get('body'),
  });
}

function takesFallback(call: Call): boolean {
  return call.body === undefined && expectsBody(call.method);
}

function declaredJsonType({ headers }: Call): string | undefined {
  const type = headers['content-type'];
  return type && isJsonType(type) ? type : undefined;
}

function withoutType(headers: JsonDocument): RawJson {
  const others = headers.members().filter(([name]) => name.toLowerCase() !== 'content-type');
  return new RawJson(objectText(others));
}
