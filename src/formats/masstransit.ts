import { randomUUID } from 'node:crypto';
import type { Address, Topology } from '../broker/broker.js';
import type { Outcome } from '../consumer/format.js';
import { fieldNamed } from '../job/fields.js';
import { isObject } from '../job/json-document.js';
import { showJob } from '../job/redact.js';
import { type Envelope, type Members, membersOf } from './envelope.js';

export const MASSTRANSIT_TYPE = 'application/vnd.masstransit+json';

const URN = 'urn:message:';
const RESULT_TYPE = `${URN}QueuePro:JobResult`;
const FAULT_TYPE = `${URN}MassTransit:Fault`;
const DIRECT_REPLY_TO = 'amq.rabbitmq.reply-to';
const ENTITY_NAME = /^[\w.:-]{1,255}$/;
const HOST = { processName: 'queuepro' };

/** MassTransit's JSON envelope, with a job as its `message`. */
export const massTransit: Envelope = {
  recognises: (members) =>
    'messageType' in members &&
    'message' in members &&
    !Object.keys(members).some((key) => fieldNamed(key) === 'url'),

  open: (document) => document.member('message')!,

  toReply(outcome) {
    const request = membersOf(outcome.message);
    const address = outcome.result
      ? request.responseAddress
      : (request.faultAddress ?? request.responseAddress);
    const messageId = randomUUID();
    const sentTime = new Date().toISOString();
    return {
      to: destinationOf(address),
      properties: { contentType: MASSTRANSIT_TYPE, messageId },
      body: {
        messageId,
        requestId: request.requestId,
        correlationId: request.correlationId,
        conversationId: request.conversationId,
        initiatorId: request.correlationId ?? request.messageId,
        sourceAddress: request.destinationAddress,
        destinationAddress: address,
        ...(outcome.result
          ? { messageType: responseTypes(request), message: outcome.result }
          : fault(request, outcome, sentTime)),
        sentTime,
        headers: {},
        host: HOST,
      },
    };
  },
};

export function asksForReply({ responseAddress, faultAddress }: Members): boolean {
  return Boolean(responseAddress ?? faultAddress);
}

/** MassTransit sends to a queue through a fanout exchange of the same name. */
export function withEndpointExchange(topology: Topology): Topology {
  const { name, exchanges } = topology;
  if (exchanges.some((exchange) => exchange.name === name)) return topology;
  const bindings = [{ queue: name, routingKey: '' }];
  return { ...topology, exchanges: [...exchanges, { name, type: 'fanout', bindings }] };
}

/** Undefined stands for the AMQP `replyTo`. The address's host is never connected to. */
function destinationOf(address: unknown): Address | undefined {
  const url = typeof address === 'string' ? URL.parse(address) : null;
  const name = url?.pathname.split('/').at(-1) ?? '';
  if (!ENTITY_NAME.test(name) || name === DIRECT_REPLY_TO) return undefined;
  return url?.protocol === 'queue:' ? { queue: name } : { exchange: name, routingKey: '' };
}

/** A request client passes over a response that is not of a type it waits for. */
function responseTypes({ headers }: Members): string[] {
  const [accepted = RESULT_TYPE] = urnsIn(isObject(headers) && headers['MT-Request-AcceptType']);
  return [...new Set([accepted, RESULT_TYPE])];
}

function fault(request: Members, outcome: Outcome, timestamp: string): Members {
  const { message, jobId, tries, error } = outcome;
  const types = urnsIn(request.messageType);
  const job = showJob(massTransit.open(message.json).bytes);
  return {
    messageType: [...types.map((urn) => `${FAULT_TYPE}[[${urn.slice(URN.length)}]]`), FAULT_TYPE],
    message: {
      faultId: randomUUID(),
      faultedMessageId: request.messageId,
      timestamp,
      exceptions: [
        {
          exceptionType: 'QueuePro.JobGivenUp',
          message: error,
          source: 'QueuePro',
          stackTrace: '',
          data: { job_id: jobId, tries },
        },
      ],
      host: HOST,
      faultMessageTypes: types,
      message: job,
    },
  };
}

function urnsIn(value: unknown): string[] {
  return [value]
    .flat()
    .filter((urn): urn is string => typeof urn === 'string' && urn.startsWith(URN));
}
