import { isSigningSecret } from '../http/signing.js';
import type { Duration } from '../job/job.js';
import type { Backoff } from '../retry/options.js';
import { block, map } from './block.js';
import { credentialName } from './credential-keys.js';
import { list, refine, scalar, type ValueOf } from './field.js';
import {
  brokerName,
  checked,
  duration,
  flag,
  httpUrl,
  integer,
  oneOf,
  origin,
  rate,
  size,
  wordOr,
} from './values.js';

const delay = duration('0ms', '365d');
const status = integer(100, 599);
const tries = integer(1, 10_000);
const concurrency = integer(1, 10_000);

/** Well under the 30 minutes after which RabbitMQ takes an unacknowledged job back. */
const timeout = duration('1ms', '10m');

const delayOrMilliseconds = scalar<number, Duration | number>({
  expected: `whole milliseconds or ${delay.expected}`,
  parse: (text) => delay.parse(/^\d+$/.test(text) ? `${text}ms` : text),
});

/** With a wildcard, the api queue could receive its own results and call them again. */
const routingKey = checked(
  'a routing key of at most 200 bytes, without * or #',
  (text) => Buffer.byteLength(text) <= 200 && !/[*#\p{C}]/u.test(text),
);

const backoff = refine(list(wordOr(['fixed', 'exponential'], delay)), (items, place): Backoff => {
  const [first = 'fixed'] = items;
  if (items.length <= 1 && typeof first === 'string') return { kind: first };
  const delaysMs = items.filter((item) => typeof item === 'number');
  if (delaysMs.length < items.length) place.expected('one word or a list of delays', 'a mix');
  return { kind: 'list', delaysMs };
});

const signingSecret = checked('whsec_ and then base64', (text) => isSigningSecret(text), {
  secret: true,
});

/** A key without `.or` has a default that depends on other keys: see `consumerOptions`. */
export const consumerKeys = block({
  api_queue: brokerName,
  success_queue: brokerName,
  exchange: brokerName,
  routing_key: routingKey,
  success_routing_key: routingKey,
  consume: flag,
  format: oneOf('job', 'obp', 'backpack').or('job'),
  forward_to: httpUrl,
  x_delay: delayOrMilliseconds,
  max_tries: tries,
  timeout,
  backoff,
  max_delay: delay,
  give_up_on: list(status),
  success: block({ statuses: list(status), empty_body: oneOf('fail', 'ok').or('fail') }),
  success_retention: wordOr(['auto', 'forever', 'none'], duration('1ms', '365d')),
  concurrency: concurrency.or(256),
  max_wait: duration('1ms', '365d'),
  hosts: map(origin, block({ concurrency, rate, credential: credentialName })),
  max_job_size: size.or(8 * 2 ** 20),
  max_response_size: size.or(2 ** 20),
  signing_secret: list(signingSecret),
  job_limits: block({
    max_timeout: timeout,
    max_tries: tries,
    min_retry_delay: delay.or(10),
    max_retry_delay: delay.or(86_400_000),
  }),
});

export type ConsumerKeys = ValueOf<typeof consumerKeys>;
