import type { Gate } from '../flow/gate.js';
import type { CallOutcome } from '../http/outcome.js';
import { showCall } from '../job/redact.js';
import type { TryEvent } from './events.js';
import { safeExcerpt, safeReason, secretsOfTask } from './failure-reason.js';
import { countOf, HEADER, type TryRecord } from './headers.js';
import type { RunnerParts } from './runner-parts.js';
import type { Task } from './task.js';

/** One try at a task, and the accounts given of it. */
export class Try {
  /** Counts from 1. */
  readonly number: number;
  /** Undefined if the try ran a hook and made no call. */
  outcome: CallOutcome | undefined;
  private readonly maxTries: number;
  private readonly startedAt = performance.now();
  private durationMs = 0;
  private knownSecrets: string[] | undefined;

  constructor(
    private readonly task: Task,
    private readonly parts: RunnerParts,
    private readonly gate: Gate,
  ) {
    this.maxTries = task.overrides?.maxTries ?? parts.options.retry.maxTries;
    this.number = Math.min(countOf(task.message.headers, HEADER.retries) + 1, this.maxTries);
  }

  get isLast(): boolean {
    return this.number === this.maxTries;
  }

  private get secrets(): string[] {
    return (this.knownSecrets ??= secretsOfTask(this.task, this.parts.caller));
  }

  ended(outcome?: CallOutcome): void {
    this.outcome = outcome;
    this.durationMs = performance.now() - this.startedAt;
  }

  /** The text, fit to be logged and stored. */
  safe(text: string): string {
    return safeReason(text, this.secrets);
  }

  record(reason: string): TryRecord {
    const response = this.outcome?.response;
    return {
      try: this.number,
      at: new Date(this.parts.now() - this.durationMs).toISOString(),
      duration_ms: Math.round(this.durationMs),
      status: response?.status,
      reason,
      response: response && safeExcerpt(response, this.secrets),
    };
  }

  report(outcome: TryEvent['outcome'], reason?: string, retryInMs?: number): void {
    const { id, stage, call } = this.task;
    if (call) this.gate.judged(call.origin, reason);
    this.parts.events.emit('try', {
      consumer: this.parts.options.name,
      jobId: id,
      stage,
      try: this.number,
      maxTries: this.maxTries,
      origin: call?.origin,
      target: call ? `${call.method} ${showCall(call)}` : 'handleSuccess',
      durationMs: this.durationMs,
      status: this.outcome?.response?.status,
      errorKind: this.outcome?.error?.kind,
      outcome,
      reason,
      retryInMs,
    });
  }
}
