import type { MessageProperties, Outgoing } from '../broker/broker.js';
import { isObject, jsonText } from '../job/json-document.js';
import type { Reply } from './format.js';

const MAX_NAME_BYTES = 255;

/** A hook's reply is checked here, since one that cannot be sent would hold up its job's result. */
export function isReply(value: unknown): value is Reply {
  if (!isObject(value) || value.body === undefined) return false;
  const { to, properties = {}, headers = {} } = value;
  if (!Buffer.isBuffer(value.body)) jsonText(value.body);
  const hasAddress =
    to === undefined ||
    (isObject(to) &&
      ('queue' in to ? isName(to.queue) : isName(to.exchange) && isName(to.routingKey)));
  const hasProperties =
    isObject(properties) && Object.values(properties).every((text) => isName(text ?? ''));
  return hasAddress && hasProperties && isObject(headers);
}

function isName(value: unknown): boolean {
  return typeof value === 'string' && Buffer.byteLength(value) <= MAX_NAME_BYTES;
}

export function replyMessages(reply: Reply | undefined, request: MessageProperties): Outgoing[] {
  const to = reply?.to ?? (request.replyTo ? { queue: request.replyTo } : undefined);
  if (!reply || !to) return [];
  const { body, headers = {}, properties, durable } = reply;
  const { correlationId } = request;
  return [
    {
      to,
      body: Buffer.isBuffer(body) ? body : Buffer.from(jsonText(body)),
      headers,
      properties: { contentType: 'application/json', correlationId, ...properties },
      bestEffort: !durable,
    },
  ];
}
