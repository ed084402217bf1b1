import type { JobMessage, Outcome, Reply } from '../consumer/format.js';
import { isObject, type JsonDocument } from '../job/json-document.js';

export type Members = Record<string, unknown>;

/** What another system puts round a job, and expects round the answer. */
export interface Envelope {
  /** Never true of a job itself, whatever fields of its producer's it has. */
  recognises(members: Members): boolean;
  open(document: JsonDocument): JsonDocument;
  toReply(outcome: Outcome): Reply | undefined;
}

/** None if the message is not a JSON object: the sender of an invalid job is answered too. */
export function membersOf(message: JobMessage): Members {
  try {
    const { value } = message.json;
    return isObject(value) ? value : {};
  } catch {
    return {};
  }
}
