import type { MessageHeaders } from '../broker/broker.js';
import type { Format, JobMessage, Outcome } from '../consumer/format.js';
import { countOf, HEADER, historyOf } from '../consumer/headers.js';
import { isJobId } from '../job/job-id.js';
import { InvalidJobError } from '../job/job.js';
import { isObject } from '../job/json-document.js';
import { type Members, membersOf } from './envelope.js';
import { CUT_SHORT, forwardingJob } from './forwarding.js';

/** OBP declares its queue with this message TTL, and no caller waits longer. */
const PATIENCE_MS = 60_000;

/** One path segment that needs no escaping, and is never `.` or `..`. */
const OPERATION = /^\w[\w.-]*$/;

/** The adapter's side of the Open Bank Project's RabbitMQ connector. */
export function obpFormat(forwardTo: string, suspectsQueue: string): Format {
  return {
    toJob(message) {
      const { messageId: operation = '', correlationId = '' } = message.properties;
      if (!OPERATION.test(operation)) {
        throw new InvalidJobError(
          'the AMQP messageId must name an operation, such as obp_get_bank, in letters, digits, "_", "-" and "."',
        );
      }
      if (waitedMs(message.headers) > PATIENCE_MS) {
        throw new InvalidJobError('the request is over 60s old, so its caller has gone');
      }
      return {
        ...forwardingJob(forwardTo.replaceAll('{operation}', operation), message.json),
        headers: { 'obp-operation': operation },
        // OBP makes a new one for each request, so the Idempotency-Key outlives a crash.
        job_id: isJobId(correlationId) ? correlationId : undefined,
      };
    },

    objection: ({ truncated }) => (truncated ? CUT_SHORT : undefined),

    expectsReply: ({ properties }) => Boolean(properties.replyTo),

    toReply(outcome) {
      const inboundAdapterCallContext = callContextOf(outcome.message);
      const data = outcome.response?.body.length ? outcome.answer : undefined;
      return { body: { inboundAdapterCallContext, status: statusOf(outcome), data: data ?? null } };
    },

    adapt: (topology) => ({
      ...topology,
      queues: topology.queues.map((queue) =>
        [topology.name, suspectsQueue].includes(queue.name)
          ? { ...queue, messageTtlMs: PATIENCE_MS }
          : queue,
      ),
    }),
  };
}

/** The TTL starts again with each retry, and does not reach a request that is set aside. */
function waitedMs(headers: MessageHeaders): number {
  const firstTriedMs = Date.parse(historyOf(headers)[0]?.at ?? '');
  const sinceMs = firstTriedMs || countOf(headers, HEADER.asideSince);
  return sinceMs && Date.now() - sinceMs;
}

function callContextOf(message: JobMessage): Members {
  const { outboundAdapterCallContext: context } = membersOf(message);
  const { correlationId = '', sessionId, generalContext } = isObject(context) ? context : {};
  return { correlationId, sessionId, generalContext };
}

/** OBP makes a numeric `errorCode` its API's status, so it must be that of an error. */
function statusOf({ error, response }: Outcome): Members {
  if (error === undefined) return { errorCode: '', backendMessages: [] };
  const errorCode = String(response && response.status >= 400 ? response.status : 502);
  const backendMessages = [{ source: 'QueuePro', status: 'error', errorCode, text: error }];
  return { errorCode, backendMessages };
}
