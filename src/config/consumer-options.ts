import type { ConsumerOptions, FormatOptions } from '../consumer/options.js';
import { formatDuration } from '../job/duration.js';
import type { JobRules } from '../job/job.js';
import type { RetryOptions } from '../retry/options.js';
import type { ConsumerKeys } from './consumer-keys.js';
import type { Place } from './place.js';

const HOUR_MS = 3_600_000;

/** How long the Open Bank Project's API waits for a reply. */
const OBP_PATIENCE_MS = 60_000;

const PATIENT = {
  maxTries: 5,
  timeoutMs: 30_000,
  delayMs: 120_000,
  maxDelayMs: HOUR_MS,
  maxWaitMs: 24 * HOUR_MS,
};

const SCHEDULE_DEFAULTS = {
  job: PATIENT,
  backpack: PATIENT,
  obp: { maxTries: 3, timeoutMs: 15_000, delayMs: 1000, maxDelayMs: 2000, maxWaitMs: 5000 },
};

export function consumerOptions(
  name: string,
  keys: ConsumerKeys,
  credentialOrigins: JobRules['credentialOrigins'],
  place: Place,
): ConsumerOptions {
  const defaults = SCHEDULE_DEFAULTS[keys.format];
  const apiQueues = {
    job: `${name}_api_requests_queue`,
    obp: 'obp_rpc_queue',
    backpack: `processor-${name}`,
  };
  const retry = retryOptions(keys, place);
  const timeoutMs = keys.timeout ?? defaults.timeoutMs;
  const maxWaitMs = keys.max_wait ?? defaults.maxWaitMs;
  if (keys.format === 'obp') checkObpSchedule(retry, timeoutMs, maxWaitMs, place);

  const limits = keys.job_limits;
  if (limits.min_retry_delay > limits.max_retry_delay) {
    const most = `at most max_retry_delay (${formatDuration(limits.max_retry_delay)})`;
    place.at('job_limits.min_retry_delay').expected(most, formatDuration(limits.min_retry_delay));
  }
  const hosts = [...keys.hosts];
  const { statuses, empty_body: emptyBody } = keys.success;
  return {
    name,
    apiQueue: keys.api_queue ?? apiQueues[keys.format],
    successQueue: keys.success_queue ?? `${name}_api_requests_success_queue`,
    exchange: keys.exchange ?? `${name}_exchange`,
    routingKey: keys.routing_key ?? `${name}_key_default`,
    successRoutingKey: keys.success_routing_key ?? `${name}_key_success`,
    consume: keys.consume,
    successRetention: keys.success_retention ?? (keys.format === 'job' ? 'auto' : 'none'),
    format: formatOptions(keys, place.at('forward_to')),
    rules: {
      maxJobBytes: keys.max_job_size,
      maxTimeoutMs: limits.max_timeout ?? Math.max(300_000, timeoutMs),
      maxTries: limits.max_tries ?? Math.max(25, retry.maxTries),
      minRetryDelayMs: limits.min_retry_delay,
      maxRetryDelayMs: limits.max_retry_delay,
      credentialOrigins,
    },
    caller: {
      timeoutMs,
      maxResponseBytes: keys.max_response_size,
      signingSecrets: keys.signing_secret,
      hostCredentials: new Map(
        hosts.flatMap(([origin, { credential }]) =>
          credential ? [[origin, credential] as const] : [],
        ),
      ),
    },
    success: { statuses: statuses.length > 0 ? statuses : undefined, emptyBody },
    retry,
    flow: {
      concurrency: keys.concurrency,
      maxWaitMs,
      hosts: new Map(
        hosts.map(([origin, { concurrency, rate }]) => [origin, { concurrency, gapMs: rate }]),
      ),
    },
  };
}

function retryOptions(keys: ConsumerKeys, place: Place): RetryOptions {
  const { backoff } = keys;
  const defaults = SCHEDULE_DEFAULTS[keys.format];
  const listedMs = backoff.kind === 'list' ? backoff.delaysMs : [];
  const delayMs = keys.x_delay ?? listedMs[0] ?? defaults.delayMs;
  const longestMs = listedMs.reduce((a, b) => Math.max(a, b), delayMs);
  const maxDelayMs = keys.max_delay ?? Math.max(defaults.maxDelayMs, longestMs);
  if (maxDelayMs < longestMs && place.at('x_delay').isSound) {
    const least = `at least ${formatDuration(longestMs)}, the longest delay of x_delay and backoff`;
    place.at('max_delay').expected(least, formatDuration(maxDelayMs));
  }
  if (backoff.kind === 'exponential' && delayMs === 0) {
    place.at('x_delay').expected('more than 0, for backoff to double', '0');
  }
  const maxTries = keys.max_tries ?? defaults.maxTries;
  return { maxTries, delayMs, backoff, maxDelayMs, giveUpOn: keys.give_up_on };
}

/** `Retry-After` can stretch any delay to `max_delay`, so that is what each one counts for. */
function checkObpSchedule(
  retry: RetryOptions,
  timeoutMs: number,
  maxWaitMs: number,
  place: Place,
): void {
  const { maxTries, maxDelayMs } = retry;
  const worstMs = maxTries * timeoutMs + (maxTries - 1) * maxDelayMs + maxWaitMs;
  if (worstMs <= OBP_PATIENCE_MS) return;
  const [timeout, maxDelay, maxWait] = [timeoutMs, maxDelayMs, maxWaitMs].map(formatDuration);
  place.expected(
    `a schedule that fits the ${OBP_PATIENCE_MS / 1000}s that an OBP caller waits`,
    `up to ${worstMs / 1000}s: max_tries ${maxTries} of timeout ${timeout}, ` +
      `up to ${maxDelay} between them (x_delay, max_delay), and max_wait ${maxWait}`,
  );
}

function formatOptions(
  { format, forward_to: forwardTo }: ConsumerKeys,
  place: Place,
): FormatOptions {
  if (format === 'job') {
    if (forwardTo) place.report('is used only with format: obp or format: backpack');
    return { name: format };
  }
  if (!forwardTo) {
    place.expected(`the URL that format ${format} posts to`, 'nothing');
  } else {
    const [, beforePath = '', path = '', query = ''] =
      /^(.+?\/\/[^/?]*)([^?]*)(.*)$/.exec(forwardTo) ?? [];
    const rest =
      beforePath + (format === 'obp' ? path.replaceAll('{operation}', '') : path) + query;
    if (/[{}]/.test(rest))
      place.report('only {operation} is filled in, in the path, for format obp');
  }
  return { name: format, forwardTo: forwardTo ?? '' };
}
