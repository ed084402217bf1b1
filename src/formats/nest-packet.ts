import type { Envelope } from './envelope.js';
import { plainAnswer } from './plain.js';

const PACKET_KEYS = ['pattern', 'data', 'id'];

/** What Nest's `ClientRMQ` sends. The queue has chosen the consumer, so `pattern` is not read. */
export const nestPacket: Envelope = {
  recognises: (members) =>
    'pattern' in members &&
    'data' in members &&
    Object.keys(members).every((key) => PACKET_KEYS.includes(key)),

  open: (document) => document.member('data')!,

  toReply: (outcome) => ({
    body: { [outcome.result ? 'response' : 'err']: plainAnswer(outcome), isDisposed: true },
  }),
};
