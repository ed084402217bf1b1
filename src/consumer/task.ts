import type { Message } from '../broker/broker.js';
import { errorMessage } from '../error-message.js';
import { followUpBody, withFallbackBody } from '../job/follow-up.js';
import { isJobId, newJobId } from '../job/job-id.js';
import { type Call, InvalidJobError, type Job, type JobRules, type Overrides } from '../job/job.js';
import { JsonDocument } from '../job/json-document.js';
import { checkJobSize, parseJob } from '../job/parse-job.js';
import { MAX_DELAY_MS } from '../job/parse-timing.js';
import { salvageJob } from '../job/salvage.js';
import { JobMessage } from './format.js';
import { countOf, HEADER, type Stage, stageOf, textOf } from './headers.js';
import type { Hooks } from './hooks.js';
import { traceContextOf } from './trace-context.js';

const JSON_PROPERTIES = { contentType: 'application/json' };

/** One stage of one job. */
export interface Task {
  readonly id: string;
  readonly stage: Stage;
  /** What is stored if the task has to wait or is given up. */
  readonly message: Message;
  /** The whole job, in the `call` stage. */
  readonly job?: Job;
  /** Absent when the task is to run `handleSuccess`. */
  readonly call?: Call;
  readonly overrides?: Overrides;
  readonly trace?: Record<string, string>;
}

/** A message that cannot be run. Its `job` is at most a failure callback that could be read. */
export interface InvalidTask extends Task {
  readonly problem: string;
}

export async function readTask(
  { body, headers, properties }: Message,
  rules: JobRules,
  hooks: Hooks,
): Promise<Task | InvalidTask> {
  const message = new JobMessage(body, headers, properties);
  const stage = stageOf(headers);
  const storedId = textOf(headers, HEADER.id);
  const knownId = storedId !== undefined && isJobId(storedId) ? storedId : undefined;
  const trace = traceContextOf(headers);
  if (stage === 'callback' && HEADER.hook in headers) {
    return { id: knownId ?? newJobId(), stage, message, trace };
  }

  let document: JsonDocument | undefined;
  try {
    // A callback's message is QueuePro's own, and may hold a whole result beside the callback.
    if (stage === 'call') checkJobSize(body.length, rules);
    document = stage === 'call' ? await hooks.toJob(message) : JsonDocument.parse(body);
    const job = parseJob(document, rules);
    document.shed();
    if (!(headerDelayMs(message) <= MAX_DELAY_MS)) {
      throw new InvalidJobError(
        'the x-delay header must be a number of milliseconds, at most a year',
      );
    }
    return {
      id: knownId ?? job.id ?? newJobId(),
      stage,
      message,
      job: stage === 'call' ? job : undefined,
      call: job.call,
      overrides: job.overrides,
      trace: trace ?? traceContextOf(job.call.headers),
    };
  } catch (error) {
    const { id, job } = document && stage === 'call' ? salvageJob(document, rules) : {};
    return {
      id: knownId ?? id ?? newJobId(),
      stage,
      message,
      job,
      trace,
      problem: errorMessage(error),
    };
  }
}

/** How long the producer wants the job to wait. A relative delay is served only once. */
export function requestedDelayMs({ job, message }: Task, nowMs: number): number {
  if (!job) return 0;
  const untilMs = (job.notBeforeMs ?? 0) - nowMs;
  if (HEADER.version in message.headers) return untilMs;
  return Math.max(untilMs, job.delayMs ?? 0, headerDelayMs(message));
}

/**
 * NaN if it is no number. On a retry, whether QueuePro's or the Java one's, `x-delay` is a wait
 * that is already over.
 */
function headerDelayMs({ headers }: Message): number {
  const isNew = !(HEADER.version in headers) && countOf(headers, HEADER.retries) === 0;
  if (!isNew) return 0;
  return Number.isNaN(Number(textOf(headers, HEADER.delay) ?? 0))
    ? NaN
    : countOf(headers, HEADER.delay);
}

/** A job's callback or failure callback. `fallbackBody` is sent if it has no body of its own. */
export function followUpTask(
  { id, trace }: Task,
  job: Job,
  stage: Exclude<Stage, 'call'>,
  fallbackBody: Buffer,
): Task | undefined {
  const call = stage === 'callback' ? job.callback : job.failureCallback;
  if (!call) return undefined;
  // Only the job's bytes are kept for this, so that the rest of it can be freed.
  const { overrides, document } = job;
  const { bytes } = document;
  const writeBody = (): Buffer => followUpBody(bytes, stage, call, id, fallbackBody);
  const message = new FollowUpMessage(trace, writeBody);
  return { id, stage, message, call: withFallbackBody(call, fallbackBody), overrides, trace };
}

export function handleSuccessTask({ id, trace }: Task, result: Buffer): Task {
  const headers = { ...trace, [HEADER.hook]: 'handleSuccess' };
  return { id, stage: 'callback', message: { body: result, headers, properties: JSON_PROPERTIES } };
}

/** Most callbacks succeed at once and are never stored, so the body is written only on demand. */
class FollowUpMessage implements Message {
  readonly properties = JSON_PROPERTIES;
  readonly headers: Message['headers'];

  constructor(
    trace: Task['trace'],
    private readonly writeBody: () => Buffer,
  ) {
    this.headers = trace ?? {};
  }

  get body(): Buffer {
    return this.writeBody();
  }
}
