import { inspect } from 'node:util';
import { timedOut, toCallError } from '../http/call-error.js';
import type { CallOutcome } from '../http/outcome.js';
import type { WireRequest } from '../http/request.js';
import { LimitedBody } from '../http/response-body.js';
import { isObject, jsonText } from '../job/json-document.js';
import { CallResponse } from '../job/response.js';

export interface ScriptedResponse {
  /** 200 by default. */
  status?: number;
  /** A string or a Buffer is sent as it is, anything else as JSON. `{}` by default. */
  body?: unknown;
  headers?: Record<string, string>;
}

/** What a call gets: a response, a status with the body `{}`, or no response at all. */
export type Answer = ScriptedResponse | number | 'timeout' | 'refused' | 'reset';

export class Always {
  constructor(readonly answer: Answer) {}
}

/** An answer that is never used up. */
export function always(answer: Answer): Always {
  return new Always(answer);
}

const NETWORK_CODES = { refused: 'ECONNREFUSED', reset: 'ECONNRESET' };
const RESPONSE_KEYS = ['status', 'body', 'headers'];

export function checkAnswer(answer: unknown): void {
  if (answer === 'timeout' || answer === 'refused' || answer === 'reset') return;
  const isResponse =
    isObject(answer) && Object.keys(answer).every((key) => RESPONSE_KEYS.includes(key));
  const status = isResponse ? (answer.status ?? 200) : answer;
  if (Number.isInteger(status) && Number(status) >= 200 && Number(status) <= 599) return;
  throw new TypeError(
    `Expected a status from 200 to 599, { status, body, headers }, 'timeout', 'refused' or 'reset' as an answer, got ${inspect(answer)}`,
  );
}

export function outcomeOf(answer: Answer, request: WireRequest): CallOutcome {
  if (answer === 'timeout') return { error: timedOut(request.timeoutMs) };
  if (typeof answer === 'string') return { error: toCallError({ code: NETWORK_CODES[answer] }) };
  const scripted: ScriptedResponse = typeof answer === 'number' ? { status: answer } : answer;
  return { response: responseOf(scripted, request) };
}

function responseOf(
  { status = 200, body = {}, headers: given = {} }: ScriptedResponse,
  { method, maxResponseBytes }: WireRequest,
): CallResponse {
  const headers: Record<string, string> = {};
  const kept = new LimitedBody(maxResponseBytes);
  if (method !== 'HEAD' && status !== 204 && status !== 304) {
    const isRaw = typeof body === 'string' || Buffer.isBuffer(body);
    if (!isRaw) headers['content-type'] = 'application/json';
    kept.add(Buffer.from(isRaw ? body : jsonText(body)));
  }
  for (const [name, value] of Object.entries(given)) headers[name.toLowerCase()] = String(value);
  return new CallResponse(status, headers, kept.bytes, kept.truncated, method);
}
