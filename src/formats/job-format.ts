import type { Format, JobMessage } from '../consumer/format.js';
import { type Envelope, jsonOf, membersOf } from './envelope.js';
import {
  asksForReply,
  MASSTRANSIT_TYPE,
  massTransit,
  withEndpointExchange,
} from './masstransit.js';
import { nestPacket } from './nest-packet.js';
import { plainAnswer } from './plain.js';

const ENVELOPES = [nestPacket, massTransit];

/** A job on its own or in an envelope. It is answered the way it came. */
export function jobFormat(maxJobBytes: number): Format {
  return {
    toJob(message) {
      const { json } = message;
      return envelopeOf(message)?.open(json) ?? json;
    },

    expectsReply(message) {
      const { body, properties } = message;
      if (properties.replyTo) return true;
      // A job that is too large stays unread, unless its sender may be waiting for a fault.
      if (body.length > maxJobBytes && properties.contentType !== MASSTRANSIT_TYPE) return false;
      return envelopeOf(message) === massTransit && asksForReply(membersOf(message));
    },

    toReply(outcome) {
      const envelope = envelopeOf(outcome.message);
      return envelope ? envelope.toReply(outcome) : { body: plainAnswer(outcome) };
    },

    adapt: withEndpointExchange,
  };
}

function envelopeOf(message: JobMessage): Envelope | undefined {
  if (jsonOf(message)?.member('url')) return undefined;
  const members = membersOf(message);
  return ENVELOPES.find((each) => each.recognises(members));
}
