import type { Address, Message, MessageHeaders, Outgoing } from '../broker/broker.js';
import { countOf, HEADER, historyOf, type Stage, type TryRecord } from '../consumer/headers.js';
import type { WireRequest } from '../http/request.js';

/** A request as its target would receive it, with credentials and signature in place. */
export interface SentCall {
  /** Time on the kit's clock since its start. */
  readonly atMs: number;
  readonly method: string;
  readonly url: string;
  /** Lower-case names. */
  readonly headers: Record<string, string>;
  /** Parsed if it is JSON, and otherwise `text`. */
  readonly body: unknown;
  readonly text: string | undefined;
}

/** What went to a message's `replyTo`, or wherever `toReply` sent it. */
export interface SentReply {
  readonly to: Address;
  readonly correlationId: string | undefined;
  readonly headers: MessageHeaders;
  /** Parsed if it is JSON, and otherwise `text`. */
  readonly body: unknown;
  readonly text: string;
}

export interface DeadLetter {
  readonly job_id: string;
  readonly stage: Stage | 'invalid';
  readonly reason: string;
  readonly tries: number;
  readonly history: TryRecord[];
  /** The failed stage's own message: parsed if it is JSON, and otherwise its text. */
  readonly job: unknown;
}

export function sentCall(request: WireRequest, atMs: number): SentCall {
  const { method, origin, path, headers } = request;
  const text = request.body?.toString();
  const body = text && jsonOrText(text);
  return { atMs, method, url: origin + path, headers: { ...headers }, body, text };
}

export function sentReply({ to, properties, headers, body }: Outgoing): SentReply {
  const text = body.toString();
  return { to, correlationId: properties.correlationId, headers, body: jsonOrText(text), text };
}

export function deadLetter({ headers, body }: Message): DeadLetter {
  return {
    job_id: headers[HEADER.id] as string,
    stage: headers[HEADER.stage] as DeadLetter['stage'],
    reason: headers[HEADER.reason] as string,
    tries: countOf(headers, HEADER.tries),
    history: historyOf(headers),
    job: jsonOrText(body.toString()),
  };
}

function jsonOrText(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
