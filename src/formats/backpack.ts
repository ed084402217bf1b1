import type { Format, JobMessage } from '../consumer/format.js';
import { InvalidJobError } from '../job/job.js';
import { isObject, type JsonDocument } from '../job/json-document.js';
import { CUT_SHORT, forwardingJob } from './forwarding.js';
import { withEndpointExchange } from './masstransit.js';

const GATEWAY_QUEUE = 'gateway-ingest-processed-raw';

/** A raw processor for Backpack. The gateway takes no error reply, so a failure is only a dead letter. */
export function backpackFormat(forwardTo: string): Format {
  return {
    toJob: (message) => forwardingJob(forwardTo, requestIn(message).artifact),

    objection(response) {
      if (response.truncated) return CUT_SHORT;
      const isArtifact = response.bodyJson().text.startsWith('{');
      return isArtifact
        ? undefined
        : 'the response must be an artifact, an object as application/json';
    },

    expectsReply: () => true,

    toReply({ message, answer }) {
      if (!answer) return undefined;
      const body = { context: requestIn(message).ctx, artifact: answer };
      return { to: { queue: GATEWAY_QUEUE }, body, durable: true };
    },

    adapt(topology) {
      const { name, queues, exchanges } = topology;
      if (exchanges.some((exchange) => exchange.name === name)) {
        throw new Error(
          `exchange and api_queue are both "${name}", but Backpack sends through a fanout exchange of the queue's name; give exchange another name`,
        );
      }
      return withEndpointExchange({ ...topology, queues: [...queues, { name: GATEWAY_QUEUE }] });
    },
  };
}

function requestIn({ json }: JobMessage): { artifact: JsonDocument; ctx: JsonDocument } {
  const request = json.member('message');
  const artifact = request?.member('artifact');
  const ctx = request?.member('ctx');
  if (artifact && isObject(artifact.value) && ctx) return { artifact, ctx };
  throw new InvalidJobError(
    'a Backpack request must have message.artifact, an object, and message.ctx',
  );
}
