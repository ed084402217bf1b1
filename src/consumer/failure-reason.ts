import type { CallOutcome } from '../http/outcome.js';
import type { Call } from '../job/job.js';
import { scrub, secretsInside, secretsOf } from '../job/redact.js';
import type { CallResponse } from '../job/response.js';
import type { RunnerParts } from './runner-parts.js';
import type { Task } from './task.js';

const REASON_CHARS = 500;
const EXCERPT_CHARS = 300;
/** Secrets are hidden before the text is cut, so that no half of one is left. */
const SCRUBBED_CHARS = 16_384;

/** Why a call counts as failed, as a clause. */
export function failureReason({ response, error }: CallOutcome): string {
  if (error) return error.message;
  const { status, headers, body } = response;
  if (status >= 300 && status < 400 && headers.location) {
    return `HTTP ${status}, a redirect to ${headers.location} that is not followed`;
  }
  if (status >= 300) return `HTTP ${status}`;
  return body.length === 0
    ? `HTTP ${status} with an empty body`
    : `HTTP ${status}, not accepted as a success`;
}

export function credentialsOf(call: Call, caller: RunnerParts['caller']): string[] {
  return [...secretsOf(call), ...caller.secrets(call)];
}

/** A hook sees the whole job, so its words may hold the secrets of any of its calls. */
export function secretsOfTask({ call, job }: Task, caller: RunnerParts['caller']): string[] {
  const calls = [call, job?.callback, job?.failureCallback].filter((each) => each !== undefined);
  const credentials = calls.flatMap((each) => credentialsOf(each, caller));
  return credentials.concat(calls.flatMap(secretsInside));
}

export function safeReason(text: string, secrets: readonly string[]): string {
  return safeStart(text, secrets, REASON_CHARS).replace(/\p{Cc}+/gu, ' ');
}

export function safeExcerpt(
  response: CallResponse,
  secrets: readonly string[],
): string | undefined {
  return response.isBinary
    ? undefined
    : safeStart(response.text, secrets, EXCERPT_CHARS) || undefined;
}

function safeStart(text: string, secrets: readonly string[], chars: number): string {
  const safe = scrub(text.slice(0, SCRUBBED_CHARS), secrets);
  return safe.length > chars ? `${safe.slice(0, chars)}…` : safe;
}
