import type { ConsumerEvents, TryEvent } from '../consumer/events.js';
import { formatDuration } from '../job/duration.js';
import type { Log } from '../log.js';

const LEVEL_OF = { success: 'info', retry: 'warn', dead: 'error' } as const;

/** One line for each try, and one for each other thing that an operator should know. */
export function logEvents(events: ConsumerEvents, log: Log): void {
  events.on('try', (event) => {
    const fields = {
      consumer: event.consumer,
      job_id: event.jobId,
      stage: event.stage,
      try: event.try,
      status: event.status,
      duration_ms: Math.round(event.durationMs),
      outcome: event.outcome,
      reason: event.reason,
      retry_in_ms: event.retryInMs,
    };
    log[LEVEL_OF[event.outcome]](fields, describeTry(event));
  });
  events.on('deadLetter', ({ consumer, jobId, stage, reason, afterTry }) => {
    if (!afterTry) log.error({ consumer, job_id: jobId, stage, outcome: 'dead', reason }, reason);
  });
  events.on('setAside', ({ consumer, jobId, origin }) => {
    log.debug({ consumer, job_id: jobId, host: origin }, `Set aside until ${origin} can take it`);
  });
  events.on('backingOff', ({ consumer, origin, backingOff, reason }) => {
    const fields = { consumer, host: origin };
    if (backingOff) log.warn(fields, `Backing off from ${origin}, which keeps failing: ${reason}`);
    else log.info(fields, `${origin} has recovered`);
  });
  events.on('brokenHook', ({ consumer, jobId, reason }) => {
    log.error({ consumer, job_id: jobId }, `${reason}; the stock behaviour stood in`);
  });
  events.on('transientJob', ({ consumer }) => {
    log.warn(
      { consumer },
      'A job was published as transient, so a broker restart can drop such jobs. Publish them as persistent (delivery mode 2)',
    );
  });
}

function describeTry(event: TryEvent): string {
  const { stage, target, outcome, status, reason } = event;
  const subject = `${stage} ${event.try}/${event.maxTries} ${target}`;
  const tookMs = Math.round(event.durationMs);
  if (outcome === 'success') return `${subject} succeeded: ${status ?? 'done'} in ${tookMs}ms`;
  const next =
    outcome === 'dead' ? 'given up' : `retrying in ${formatDuration(event.retryInMs ?? 0)}`;
  return `${subject} failed: ${reason}; ${next}`;
}
