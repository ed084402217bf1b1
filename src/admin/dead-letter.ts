import { createHash } from 'node:crypto';
import type { Message } from '../broker/broker.js';
import {
  countOf,
  HEADER,
  historyOf,
  stageOf,
  textOf,
  type TryRecord,
} from '../consumer/headers.js';
import { readFields } from '../job/fields.js';
import { isJobId, readJobId } from '../job/job-id.js';
import { isObject, JsonDocument } from '../job/json-document.js';
import { scrub, showJob } from '../job/redact.js';

export const DEAD_STAGES = ['call', 'callback', 'failure_callback', 'invalid'] as const;
export type DeadStage = (typeof DEAD_STAGES)[number];

const MAX_REASON_LENGTH = 2000;
const NO_REASON = 'No reason was recorded: QueuePro did not put this message here';

/** A dead letter for people: every secret is hidden. */
export interface DeadLetter {
  job_id: string;
  stage: DeadStage;
  reason: string;
  /** `{ size, error }` if it does not parse, `{ size, omitted: true }` if it is too large. */
  job: unknown;
  history: TryRecord[];
  /** The origin that was called; null if there was none. */
  host: string | null;
  tries: number;
  /** ISO 8601; null if it was not recorded. */
  dead_at: string | null;
}

// Anybody can publish to a dead queue, so none of these readers trusts a header to be there.

export function deadLetterOf(message: Message, maxJobBytes: number): DeadLetter {
  const { body, headers } = message;
  return {
    job_id: idOf(message),
    stage: deadStageOf(message),
    reason: reasonOf(message),
    job: body.length > maxJobBytes ? { size: body.length, omitted: true } : showJob(body),
    history: historyOf(headers).filter((record) => isObject(record)),
    host: hostOf(message),
    tries: countOf(headers, HEADER.tries),
    dead_at: deadAtOf(message),
  };
}

/** A message with no id of any kind is named after its bytes, so that it can still be selected. */
export function idOf({ body, headers }: Message): string {
  const stored = textOf(headers, HEADER.id);
  if (stored !== undefined && isJobId(stored)) return stored;
  return idInJob(body) ?? `sha256-${createHash('sha256').update(body).digest('hex').slice(0, 24)}`;
}

export function deadStageOf({ headers }: Message): DeadStage {
  return textOf(headers, HEADER.stage) === 'invalid' ? 'invalid' : stageOf(headers);
}

export function reasonOf({ headers }: Message): string {
  const reason = textOf(headers, HEADER.reason);
  if (reason === undefined) return NO_REASON;
  const isOwn = HEADER.version in headers;
  return isOwn ? reason : scrub(reason, []).slice(0, MAX_REASON_LENGTH);
}

export function hostOf({ headers }: Message): string | null {
  return textOf(headers, HEADER.host) ?? null;
}

export function deadAtOf({ headers }: Message): string | null {
  return new Date(textOf(headers, HEADER.deadAt) ?? NaN).toJSON();
}

function idInJob(body: Buffer): string | undefined {
  try {
    return readJobId(readFields(JsonDocument.parse(body)).get('job_id'), () => undefined);
  } catch {
    return undefined;
  }
}
