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

/** Undefined if the message is not JSON: the sender of an invalid job is answered too. */
export function jsonOf(message: JobMessage): JsonDocument | undefined {
  try {
    return message.json;
  } catch {
    return undefined;
  }
}

/** None if the message is not a JSON object. */
export function membersOf(message: JobMessage): Members {
  const value = jsonOf(message)?.value;
  return isObject(value) ? value : {};
}
