import type { MessageHeaders, Outgoing } from '../broker/broker.js';
import {
  countOf,
  FORMAT_VERSION,
  HEADER,
  historyWith,
  type Stage,
  type TryRecord,
  WAIT_HEADERS,
  without,
} from './headers.js';
import type { ConsumerOptions } from './options.js';
import { type Queues, queuesOf } from './queues.js';
import type { Task } from './task.js';

/** How long a result stays unread, under `success_retention: auto`, if a callback delivers it. */
const DELIVERED_RESULT_MS = 7 * 86_400_000;

/** Shared: amqplib makes a prototype of each headers object, which is slow for a new one. */
const RESULT_HEADERS = { [HEADER.version]: FORMAT_VERSION };

export interface Death {
  readonly stage: Stage | 'invalid';
  readonly reason: string;
  readonly tries: number;
  readonly nowMs: number;
  /** The try that ended it, if one did. */
  readonly lastTry?: TryRecord;
}

/** Writes the messages that can replace a task's own. */
export class Successors {
  readonly queues: Queues;

  constructor(private readonly options: ConsumerOptions) {
    this.queues = queuesOf(options);
  }

  /** The task as it stands, for the queue of its stage. */
  queued(task: Task, delayMs?: number): Outgoing {
    return this.moved(task, this.homeOf(task.stage), task.message.headers, delayMs);
  }

  retry(task: Task, record: TryRecord, delayMs: number): Outgoing {
    const { headers } = task.message;
    const progress = {
      ...without(headers, WAIT_HEADERS),
      [HEADER.retries]: record.try,
      [HEADER.delay]: delayMs,
      [HEADER.history]: historyWith(headers, record),
    };
    return this.moved(task, this.homeOf(task.stage), progress, delayMs);
  }

  setAside(task: Task, lane: number, nowMs: number): Outgoing {
    const { headers } = task.message;
    const since = countOf(headers, HEADER.asideSince) || nowMs;
    return this.moved(task, this.queues.lanes[lane]!, { ...headers, [HEADER.asideSince]: since });
  }

  deadLetter(task: Task, { stage, reason, tries, nowMs, lastTry }: Death): Outgoing {
    const { body, headers, properties } = task.message;
    return {
      to: { queue: this.queues.dead },
      body,
      properties,
      headers: {
        ...without(headers, [...WAIT_HEADERS, HEADER.retries]),
        ...identityOf(task),
        ...(lastTry && { [HEADER.history]: historyWith(headers, lastTry) }),
        ...(task.call && { [HEADER.host]: task.call.origin }),
        [HEADER.stage]: stage,
        [HEADER.reason]: reason,
        [HEADER.tries]: tries,
        [HEADER.deadAt]: new Date(nowMs).toISOString(),
      },
    };
  }

  /** Nothing, if results are not kept. */
  result({ job, message, trace }: Task, body: Buffer): Outgoing[] {
    const { exchange, successRoutingKey: routingKey, successRetention: retention } = this.options;
    if (retention === 'none') return [];
    const autoMs = retention === 'auto' && job?.callback ? DELIVERED_RESULT_MS : undefined;
    const { correlationId } = message.properties;
    return [
      {
        to: { exchange, routingKey },
        body,
        headers: trace ? { ...RESULT_HEADERS, ...trace } : RESULT_HEADERS,
        properties: { contentType: 'application/json', correlationId },
        expiresMs: typeof retention === 'number' ? retention : autoMs,
      },
    ];
  }

  homeOf(stage: Stage): string {
    return stage === 'call' ? this.queues.api : this.queues.callbacks;
  }

  private moved(task: Task, queue: string, headers: MessageHeaders, delayMs?: number): Outgoing {
    const { body, properties } = task.message;
    return {
      to: { queue },
      body,
      properties,
      headers: { ...headers, ...identityOf(task) },
      delayMs,
    };
  }
}

function identityOf({ id, stage }: Task): MessageHeaders {
  return { [HEADER.version]: FORMAT_VERSION, [HEADER.id]: id, [HEADER.stage]: stage };
}
