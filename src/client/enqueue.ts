import type { Broker, MessageHeaders, Outgoing } from '../broker/broker.js';
import type { ConsumerOptions } from '../consumer/options.js';
import { withJobId } from '../job/job-id.js';
import { InvalidJobError } from '../job/job.js';
import type { JsonDocument } from '../job/json-document.js';
import { checkJobSize, parseJob } from '../job/parse-job.js';

/** A job that has passed its checks and has an id. */
export interface PreparedJob {
  readonly id: string;
  readonly message: Outgoing;
}

export class UnknownConsumerError extends Error {
  override readonly name = 'UnknownConsumerError';
}

export function consumerNamed(
  consumers: readonly ConsumerOptions[],
  name: string,
): ConsumerOptions {
  const found = consumers.find((consumer) => consumer.name === name);
  if (found) return found;
  const known = consumers.map((consumer) => consumer.name).join(', ') || 'none';
  throw new UnknownConsumerError(
    `there is no consumer named ${JSON.stringify(name)}; configured: ${known}`,
  );
}

/** Throws `InvalidJobError`, so that a producer hears of a bad job before it is stored. */
export function prepareJob(
  { name, format, rules, apiQueue }: ConsumerOptions,
  document: JsonDocument,
  headers: MessageHeaders = {},
  newId?: string,
): PreparedJob {
  if (format.name !== 'job') {
    throw new InvalidJobError(`consumer ${name} takes ${format.name} messages, not jobs`);
  }
  const { id, bytes: body } = withJobId(parseJob(document, rules), newId);
  checkJobSize(body.length, rules);
  const to = { queue: apiQueue };
  return {
    id,
    message: { to, body, headers, properties: { contentType: 'application/json' } },
  };
}

/** Resolves with the ids once the broker has stored every job. */
export async function enqueue(broker: Broker, jobs: readonly PreparedJob[]): Promise<string[]> {
  await broker.publish(jobs.map(({ message }) => message));
  return jobs.map(({ id }) => id);
}
