import * as ws from 'ws';
import type { Message } from '../broker/broker.js';
import { JsonDocument, jsonObject } from '../job/json-document.js';

/** `ws` exports this for broadcasting, but its type declarations leave it out. */
const { Sender } = ws as unknown as { Sender: { frame(data: Buffer, options: object): Buffer[] } };

const WHOLE_TEXT_FRAME = { fin: true, opcode: 1, mask: false, readOnly: true, rsv1: false };

/** The bytes that go on the wire, which are the same for every connection. */
export function encodeFrame(frame: object): Buffer {
  return Buffer.concat(Sender.frame(jsonObject(frame), WHOLE_TEXT_FRAME));
}

/** A message's JSON value with its digits intact, or else its text. */
export function dataOf({ body, properties }: Message): JsonDocument | string {
  if (/^text\/plain\b/i.test(properties.contentType ?? '')) return body.toString();
  try {
    return JsonDocument.parse(body);
  } catch {
    return body.toString();
  }
}
