import type { Delivery, Settlement } from '../broker/broker.js';
import { errorMessage } from '../error-message.js';
import type { Admission, Gate } from '../flow/gate.js';
import type { CallContext } from '../http/caller.js';
import type { CallOutcome } from '../http/outcome.js';
import { formatDuration } from '../job/duration.js';
import type { Call } from '../job/job.js';
import type { CallResponse } from '../job/response.js';
import { buildResult } from '../job/result.js';
import { backoffMs, retryAfterMs, rulesFor } from '../retry/schedule.js';
import { is2xx } from '../retry/success.js';
import { Endings } from './endings.js';
import { failureReason } from './failure-reason.js';
import { countOf, HEADER, type Stage } from './headers.js';
import type { RunnerParts } from './runner-parts.js';
import { Successors } from './successors.js';
import { followUpTask, handleSuccessTask, readTask, requestedDelayMs, type Task } from './task.js';
import { Try } from './try.js';

/** Where a delivery came from, if not from a main queue. */
export interface Source {
  readonly lane?: number;
  readonly urgent?: boolean;
}

/** Lets a wrapper around the caller, such as a tracer, know which try it is making. */
export interface TryContext extends CallContext {
  readonly jobId: string;
  readonly stage: Stage;
  readonly try: number;
}

const SETTLED: Settlement = { successors: [] };

/**
 * Takes a message and returns the messages that replace it. It never stores or acknowledges
 * anything itself, so nothing here can lose a job. A job goes down this file: it is read,
 * admitted, called and judged, and succeeds or fails. The detours come last.
 */
export class Runner {
  private readonly successors: Successors;
  private readonly endings: Endings;

  constructor(
    private readonly parts: RunnerParts,
    private readonly gate: Gate,
  ) {
    this.successors = new Successors(parts.options);
    this.endings = new Endings(parts, this.successors);
  }

  async handle(delivery: Delivery, source: Source = {}): Promise<Settlement> {
    const { options, hooks, now } = this.parts;
    const task = await readTask(delivery, options.rules, hooks);
    if ('problem' in task) return this.endings.invalid(task);
    const delayMs = requestedDelayMs(task, now());
    if (delayMs > 0) return { successors: [this.successors.queued(task, delayMs)] };
    return this.run(task, delivery, source);
  }

  private async run(task: Task, delivery: Delivery, source: Source): Promise<Settlement> {
    try {
      if (!task.call) return await this.runHandleSuccess(task);
      const admission = await this.admit(task, task.call, delivery, source);
      if (admission.answer !== 'call') return await this.postpone(task, task.call, admission);
      const thisTry = new Try(task, this.parts, this.gate);
      let outcome: CallOutcome | undefined;
      try {
        // The broker has taken it back while it waited, and will deliver it again.
        if (delivery.revoked) return SETTLED;
        outcome = await this.call(task, task.call, thisTry.number);
      } finally {
        admission.done(outcome);
      }
      return await this.judge(task, thisTry, outcome, delivery);
    } catch (error) {
      // Handing it back would repeat the call for as long as the fault lasts.
      return this.endings.abandon(task, `QueuePro failed on this job: ${errorMessage(error)}`);
    }
  }

  private admit(
    task: Task,
    { origin }: Call,
    { body }: Delivery,
    { lane, urgent = false }: Source,
  ): Admission | Promise<Admission> {
    const since = countOf(task.message.headers, HEADER.asideSince);
    const waitLeftMs = this.parts.options.flow.maxWaitMs - (since && this.parts.now() - since);
    return this.gate.admit({ origin, bytes: body.length, lane, urgent, waitLeftMs });
  }

  private call(
    { id, stage, overrides, trace }: Task,
    call: Call,
    tryNumber: number,
  ): Promise<CallOutcome> {
    const context: TryContext = {
      idempotencyKey: stage === 'call' ? id : `${id}:${stage}`,
      timeoutMs: overrides?.timeoutMs ?? this.parts.options.caller.timeoutMs,
      traceHeaders: trace,
      jobId: id,
      stage,
      try: tryNumber,
    };
    return this.parts.caller.call(call, context);
  }

  private async judge(
    task: Task,
    thisTry: Try,
    outcome: CallOutcome,
    delivery: Delivery,
  ): Promise<Settlement> {
    thisTry.ended(outcome);
    const { response } = outcome;
    if (response && task.job) {
      const { hooks } = this.parts;
      const { value: isSuccess, broken } = await hooks.isSuccess(response, task.job);
      if (isSuccess) {
        const objection = broken ?? hooks.objection(response);
        // The call may have worked, so it is neither repeated nor reported as a result.
        if (objection) return this.endings.giveUp(task, thisTry, objection);
        return this.succeed(task, thisTry, response, delivery);
      }
      if (broken) this.endings.reportBroken(task, broken);
    } else if (response && is2xx(response.status)) {
      // A callback's success is not a result.
      thisTry.report('success');
      return SETTLED;
    }
    return this.fail(task, thisTry, failureReason(outcome));
  }

  private async succeed(
    task: Task,
    thisTry: Try,
    response: CallResponse,
    delivery: Delivery,
  ): Promise<Settlement> {
    const { caller, hooks } = this.parts;
    const job = task.job!;
    const result = buildResult(job, task.id, thisTry.number, response, caller.secrets(job.call));
    const successors = this.successors.result(task, result);
    if (this.endings.expectsReply(task)) {
      successors.push(...(await this.endings.reply(task, thisTry.number, { result, response })));
    }
    if (hooks.overridden.has('handleSuccess')) {
      successors.push(this.successors.queued(handleSuccessTask(task, result)));
    }
    thisTry.report('success');

    const callback = followUpTask(task, job, 'callback', result);
    if (!callback) return { successors };
    // A quick callback is made while the job's delivery is still held, which halves the broker's
    // work. A slow one is stored instead, so that a crash during it cannot repeat the job's call.
    if (this.gate.isPrompt(callback.call!.origin)) {
      return { successors, next: () => this.run(callback, delivery, {}) };
    }
    return { successors: [...successors, this.successors.queued(callback)] };
  }

  private async fail(task: Task, thisTry: Try, cause: string): Promise<Settlement> {
    const { options, hooks, now } = this.parts;
    const { response, error } = thisTry.outcome ?? {};
    const reason = thisTry.safe(cause);
    const failure = {
      jobId: task.id,
      stage: task.stage,
      tries: thisTry.number,
      reason,
      response,
      error,
    };
    const { value: verdict, broken } = await hooks.handleFailed(
      failure,
      () => task.job?.document.text ?? task.message.body.toString(),
    );
    if (broken) this.endings.reportBroken(task, broken);
    if (verdict.action === 'give up') return this.endings.giveUp(task, thisTry, verdict.reason);
    if (thisTry.isLast) return this.endings.giveUp(task, thisTry, reason);

    const rules = rulesFor(options.retry, task.overrides ?? {});
    const askedMs = response ? retryAfterMs(rules, response, now()) : 0;
    const delayMs = Math.ceil(
      verdict.afterMs ?? Math.max(askedMs, backoffMs(rules, thisTry.number, Math.random())),
    );
    thisTry.report('retry', reason, delayMs);
    return { successors: [this.successors.retry(task, thisTry.record(reason), delayMs)] };
  }

  /** None of these spends a try. */
  private postpone(
    task: Task,
    { origin }: Call,
    admission: Exclude<Admission, { answer: 'call' }>,
  ): Settlement | Promise<Settlement> {
    const { options, events, now } = this.parts;
    switch (admission.answer) {
      case 'stopping':
        return { successors: [this.successors.queued(task)] };
      case 'set aside':
        events.emit('setAside', { consumer: options.name, jobId: task.id, origin });
        return { successors: [this.successors.setAside(task, admission.lane, now())] };
      case 'waited too long': {
        const waited = `Waited over max_wait (${formatDuration(options.flow.maxWaitMs)}) for ${origin}`;
        return this.endings.abandon(
          task,
          `${waited}: ${admission.lastFailure ?? 'no call could be started'}`,
        );
      }
    }
  }

  private async runHandleSuccess(task: Task): Promise<Settlement> {
    const thisTry = new Try(task, this.parts, this.gate);
    const { broken } = await this.parts.hooks.handleSuccess(task.message.body);
    thisTry.ended();
    if (broken) return this.fail(task, thisTry, broken);
    thisTry.report('success');
    return SETTLED;
  }

  /** Gives a job up without running any hook, which may be what it cannot survive. */
  async condemn(delivery: Delivery, reason: string): Promise<Settlement> {
    const hooks = this.parts.hooks.stock();
    const task = await readTask(delivery, this.parts.options.rules, hooks);
    return new Endings({ ...this.parts, hooks }, this.successors).abandon(task, reason);
  }
}
