import type { ConsumerEvents, DeadLetterEvent, TryEvent } from '../consumer/events.js';
import type { Stage } from '../consumer/headers.js';
import type { CallError } from '../http/outcome.js';
import { counter, type Family, type Labels, type Sample, samplesBy } from './metrics-family.js';

const DURATION = 'queuepro_try_duration_seconds';
const BUCKETS_MS = [
  5,
  10,
  25,
  50,
  100,
  250,
  500,
  1000,
  2500,
  5000,
  10_000,
  30_000,
  60_000,
  Infinity,
];

type Cause = CallError['kind'] | 'http_3xx' | 'http_4xx' | 'http_5xx' | 'rejected' | 'hook';

class StageTally {
  readonly outcomes: Record<TryEvent['outcome'], number> = { success: 0, retry: 0, dead: 0 };
  private readonly buckets = BUCKETS_MS.map(() => 0);
  private totalMs = 0;

  add({ outcome, durationMs }: TryEvent): void {
    this.outcomes[outcome]++;
    this.totalMs += durationMs;
    let bucket = 0;
    while (durationMs > BUCKETS_MS[bucket]!) bucket++;
    this.buckets[bucket]!++;
  }

  durations(labels: Labels): Sample[] {
    let count = 0;
    const buckets = BUCKETS_MS.map((boundMs, bucket) => ({
      metricName: `${DURATION}_bucket`,
      labels: { ...labels, le: boundMs === Infinity ? '+Inf' : boundMs / 1000 },
      value: (count += this.buckets[bucket]!),
    }));
    return [
      ...buckets,
      { metricName: `${DURATION}_sum`, labels, value: this.totalMs / 1000 },
      { metricName: `${DURATION}_count`, labels, value: count },
    ];
  }
}

/** Every series starts at 0, or `increase()` would miss its first event. */
class ConsumerTally {
  readonly stages: Record<Stage, StageTally> = {
    call: new StageTally(),
    callback: new StageTally(),
    failure_callback: new StageTally(),
  };
  readonly failures: Record<Cause, number> = {
    ...{ timeout: 0, refused: 0, reset: 0, dns: 0, tls: 0, protocol: 0 },
    ...{ denied: 0, credential: 0, interceptor: 0, hook: 0 },
    ...{ http_3xx: 0, http_4xx: 0, http_5xx: 0, rejected: 0 },
  };
  readonly deadLetters: Record<DeadLetterEvent['stage'], number> = {
    call: 0,
    callback: 0,
    failure_callback: 0,
    invalid: 0,
  };
  setAside = 0;
  brokenHooks = 0;

  addTry(event: TryEvent): void {
    this.stages[event.stage].add(event);
    if (event.outcome !== 'success') this.failures[causeOf(event)]++;
  }
}

function causeOf({ status, errorKind }: TryEvent): Cause {
  if (status === undefined) return errorKind ?? 'hook';
  if (status < 300) return 'rejected';
  if (status < 400) return 'http_3xx';
  return status < 500 ? 'http_4xx' : 'http_5xx';
}

/** Counts in plain numbers, since prom-client would hash the labels of every event. */
export class Tally {
  private readonly consumers: ReadonlyMap<string, ConsumerTally>;

  constructor(events: ConsumerEvents, consumerNames: readonly string[]) {
    this.consumers = new Map(consumerNames.map((name) => [name, new ConsumerTally()]));
    const of = (consumer: string): ConsumerTally => this.consumers.get(consumer)!;
    events.on('try', (event) => of(event.consumer).addTry(event));
    events.on('deadLetter', ({ consumer, stage }) => of(consumer).deadLetters[stage]++);
    events.on('setAside', ({ consumer }) => of(consumer).setAside++);
    events.on('brokenHook', ({ consumer }) => of(consumer).brokenHooks++);
  }

  families(): Family[] {
    return [
      counter(
        'queuepro_tries_total',
        'Tries that have ended, by what came next.',
        this.eachStage(({ outcomes }, labels) => samplesBy('outcome', outcomes, labels)),
      ),
      {
        name: DURATION,
        type: 'histogram',
        help: 'How long tries took, failed ones included.',
        values: this.eachStage((tally, labels) => tally.durations(labels)),
      },
      counter(
        'queuepro_failed_tries_total',
        'Tries that failed, by cause.',
        this.each(({ failures }, labels) => samplesBy('cause', failures, labels)),
      ),
      counter(
        'queuepro_dead_letters_total',
        'Jobs and callbacks that were given up.',
        this.each(({ deadLetters }, labels) => samplesBy('stage', deadLetters, labels)),
      ),
      counter(
        'queuepro_set_aside_total',
        'Times that a job was set aside for a busy or unresponsive host.',
        this.each(({ setAside }, labels) => [{ labels, value: setAside }]),
      ),
      counter(
        'queuepro_broken_hooks_total',
        'Times that the stock behaviour stood in for a hook that threw, hung or returned nonsense.',
        this.each(({ brokenHooks }, labels) => [{ labels, value: brokenHooks }]),
      ),
    ];
  }

  private each(samples: (tally: ConsumerTally, labels: Labels) => Sample[]): Sample[] {
    return [...this.consumers].flatMap(([consumer, tally]) => samples(tally, { consumer }));
  }

  private eachStage(samples: (tally: StageTally, labels: Labels) => Sample[]): Sample[] {
    return this.each(({ stages }, labels) =>
      Object.entries(stages).flatMap(([stage, tally]) => samples(tally, { ...labels, stage })),
    );
  }
}
