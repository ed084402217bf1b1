import { errorMessage } from '../error-message.js';
import { formatDuration } from '../job/duration.js';
import { InvalidJobError, type Job, type JobInput, type JobResult } from '../job/job.js';
import { JsonDocument, jsonObject } from '../job/json-document.js';

import type { CallResponse } from '../job/response.js';
import { isVerdict, type Verdict } from '../retry/verdict.js';
import { BaseConsumer, type Failure } from './base-consumer.js';
import { type Format, JobMessage, type JobSource, type Outcome, type Reply } from './format.js';
import { isReply } from './reply.js';

const HOOKS = ['isSuccess', 'handleFailed', 'handleSuccess', 'toJob', 'toReply'] as const;

type Hook = (typeof HOOKS)[number];

/** What a hook said or, if it broke, how; the stock answer then stands in. */
export interface Answer<T> {
  readonly value: T;
  readonly broken?: string;
}

const stock = BaseConsumer.prototype;

/** Calls a subclass's hooks on copies, with a deadline, and checks what they return. */
export class Hooks {
  constructor(
    private readonly consumer: BaseConsumer,
    private readonly format: Format,
    private readonly timeoutMs: number,
    readonly overridden: ReadonlySet<Hook> = new Set(
      HOOKS.filter((hook) => consumer[hook] !== stock[hook]),
    ),
  ) {}

  /** The same consumer, as if it overrode nothing. */
  stock(): Hooks {
    return new Hooks(this.consumer, this.format, this.timeoutMs, new Set());
  }

  /** Throws `InvalidJobError`. */
  async toJob(message: JobMessage): Promise<JsonDocument> {
    if (!this.overridden.has('toJob')) return documentOf(this.format.toJob(message));
    const { value, broken } = await this.ask<JsonDocument | undefined>(
      'toJob',
      async () => documentOf((await this.consumer.toJob(copyOf(message))) as JobSource),
      () => undefined,
    );
    if (!value) throw new InvalidJobError(broken);
    return value;
  }

  isSuccess(response: CallResponse, job: Job): Answer<boolean> | Promise<Answer<boolean>> {
    const value = stock.isSuccess.call(this.consumer, response) as boolean;
    if (!this.overridden.has('isSuccess')) return { value };
    return this.ask(
      'isSuccess',
      () => this.consumer.isSuccess(response.clone(), JSON.parse(job.document.text) as JobInput),
      () => value,
      { expected: 'true or false', accepts: (answer) => typeof answer === 'boolean' },
    );
  }

  /** `jobJson` gives the stage's job, if a subclass is there to see it. */
  handleFailed(
    failure: Omit<Failure, 'job'>,
    jobJson: () => string,
  ): Answer<Verdict> | Promise<Answer<Verdict>> {
    const value = stock.handleFailed.call(this.consumer, failure as Failure) as Verdict;
    if (!this.overridden.has('handleFailed')) return { value };
    const { response, error } = failure;
    const copies = { response: response?.clone(), error: error && { ...error } };
    return this.ask(
      'handleFailed',
      () =>
        this.consumer.handleFailed({
          ...failure,
          ...copies,
          job: JSON.parse(jobJson()) as JobInput,
        }),
      () => value,
      { expected: 'retry() or giveUp(reason)', accepts: isVerdict },
    );
  }

  handleSuccess(result: Buffer): Promise<Answer<unknown>> {
    const run = (): unknown =>
      this.consumer.handleSuccess(JSON.parse(result.toString()) as JobResult);
    return this.ask('handleSuccess', run, () => undefined);
  }

  objection(response: CallResponse): string | undefined {
    return this.format.objection?.(response);
  }

  expectsReply(message: JobMessage): boolean {
    return this.overridden.has('toReply') || this.format.expectsReply(message);
  }

  /** `outcome` makes a fresh one each time, so that the stock reply never sees a hook's changes. */
  async toReply(
    outcome: (message: JobMessage) => Outcome,
    message: JobMessage,
  ): Promise<Answer<Reply | undefined>> {
    const stockReply = (): Reply | undefined => this.format.toReply(outcome(message));
    if (!this.overridden.has('toReply')) return { value: stockReply() };
    return this.ask('toReply', () => this.consumer.toReply(outcome(copyOf(message))), stockReply, {
      expected: 'a reply or undefined',
      accepts: (answer) => answer === undefined || isReply(answer),
    });
  }

  private async ask<T>(
    hook: Hook,
    run: () => unknown,
    standIn: () => T,
    check?: { expected: string; accepts: (answer: unknown) => boolean },
  ): Promise<Answer<T>> {
    let deadline: NodeJS.Timeout | undefined;
    try {
      let answer = run();
      if (typeof (answer as PromiseLike<unknown> | undefined)?.then === 'function') {
        answer = await new Promise((resolve, reject) => {
          const late = (): void =>
            reject(new Error(`no answer within ${formatDuration(this.timeoutMs)}`));
          deadline = setTimeout(late, this.timeoutMs);
          (answer as PromiseLike<unknown>).then(resolve, reject);
        });
      }
      if (check && !check.accepts(answer)) {
        throw new Error(
          `expected ${check.expected}, got ${answer === null ? 'null' : typeof answer}`,
        );
      }
      return { value: answer as T };
    } catch (error) {
      return { value: standIn(), broken: `${hook} failed: ${describe(error)}` };
    } finally {
      clearTimeout(deadline);
    }
  }
}

/** `JSON.parse` quotes its input, which may be secret. */
function describe(error: unknown): string {
  return errorMessage(error).replace(/^.*is not valid JSON$/s, 'it parsed text that is not JSON');
}

function copyOf({ body, headers, properties }: JobMessage): JobMessage {
  return new JobMessage(Buffer.from(body), structuredClone(headers), { ...properties });
}

function documentOf(source: JobSource): JsonDocument {
  if (source instanceof JsonDocument) return source;
  return JsonDocument.parse(Buffer.isBuffer(source) ? Buffer.from(source) : jsonObject(source));
}
