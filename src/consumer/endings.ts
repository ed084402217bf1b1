import type { Outgoing, Settlement } from '../broker/broker.js';
import { EchoFilter } from '../job/echo-filter.js';
import { JsonDocument, jsonObject } from '../job/json-document.js';
import type { CallResponse } from '../job/response.js';
import { bodyJson } from '../job/result.js';
import { credentialsOf, safeReason, secretsOfTask } from './failure-reason.js';
import { JobMessage, type Outcome } from './format.js';
import { countOf, HEADER } from './headers.js';
import { replyMessages } from './reply.js';
import type { RunnerParts } from './runner-parts.js';
import type { Death, Successors } from './successors.js';
import { followUpTask, type InvalidTask, type Task } from './task.js';
import type { Try } from './try.js';

type End = { result: Buffer; response: CallResponse } | { error: string; response?: CallResponse };

/** The ways a job is given up, and who is told how it ended. */
export class Endings {
  constructor(
    private readonly parts: RunnerParts,
    private readonly successors: Successors,
  ) {}

  giveUp(task: Task, lastTry: Try, cause: string): Promise<Settlement> {
    const tries = lastTry.number;
    const clause = lastTry.safe(cause);
    lastTry.report('dead', clause);
    const reason = `Gave up after ${tries} ${tries === 1 ? 'try' : 'tries'}: ${clause}`;
    const death = { stage: task.stage, reason, tries, lastTry: lastTry.record(clause) };
    return this.bury(task, death, lastTry.outcome?.response);
  }

  /** A callback keeps its stage even so, or its replay would run as a new job. */
  invalid(task: InvalidTask): Promise<Settlement> {
    const stage = task.stage === 'call' ? 'invalid' : task.stage;
    return this.bury(task, {
      stage,
      reason: this.safe(task, `Invalid job: ${task.problem}`),
      tries: 0,
    });
  }

  /** Gives a job up for a reason other than a failed try. */
  abandon(task: Task, reason: string): Promise<Settlement> {
    const tries = countOf(task.message.headers, HEADER.retries);
    return this.bury(task, { stage: task.stage, reason: this.safe(task, reason), tries });
  }

  expectsReply({ message }: Task): boolean {
    return this.parts.hooks.expectsReply(message as JobMessage);
  }

  async reply(task: Task, tries: number, end: End): Promise<Outgoing[]> {
    const outcome = (message: JobMessage): Outcome => {
      const about = { message, jobId: task.id, tries };
      if ('error' in end) return { ...about, error: end.error, response: end.response?.clone() };
      const echoes = new EchoFilter(credentialsOf(task.call!, this.parts.caller));
      return {
        ...about,
        result: JsonDocument.parse(Buffer.from(end.result)),
        response: end.response.clone(),
        get answer() {
          return JsonDocument.parse(Buffer.from(bodyJson(end.response, echoes)));
        },
      };
    };
    const { value, broken } = await this.parts.hooks.toReply(outcome, task.message as JobMessage);
    if (broken) this.reportBroken(task, broken);
    return replyMessages(value, task.message.properties);
  }

  reportBroken(task: Task, cause: string): void {
    const { options, events } = this.parts;
    events.emit('brokenHook', {
      consumer: options.name,
      jobId: task.id,
      reason: this.safe(task, cause),
    });
  }

  private async bury(
    task: Task,
    death: Omit<Death, 'nowMs'>,
    response?: CallResponse,
  ): Promise<Settlement> {
    const { options, events, now } = this.parts;
    const { stage, reason, tries, lastTry } = death;
    const successors = [this.successors.deadLetter(task, { ...death, nowMs: now() })];
    events.emit('deadLetter', {
      consumer: options.name,
      jobId: task.id,
      stage,
      reason,
      afterTry: !!lastTry,
    });
    // A callback that was made at once has no delivery of its own: the one held is a job that succeeded.
    if (task.stage !== 'call') return { successors, reject: task.message instanceof JobMessage };

    if (this.expectsReply(task)) {
      successors.push(...(await this.reply(task, tries, { error: reason, response })));
    }
    const notice = jsonObject({ job_id: task.id, tries, error: reason });
    const failureCallback = task.job && followUpTask(task, task.job, 'failure_callback', notice);
    if (failureCallback) successors.push(this.successors.queued(failureCallback));
    return { successors, reject: true };
  }

  private safe(task: Task, text: string): string {
    return safeReason(text, secretsOfTask(task, this.parts.caller));
  }
}
