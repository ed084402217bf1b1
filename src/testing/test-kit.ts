import { inspect } from 'node:util';
import type { Message, MessageHeaders, MessageProperties, Outgoing } from '../broker/broker.js';
import { prepareJob } from '../client/enqueue.js';
import { BaseConsumer } from '../consumer/base-consumer.js';
import { ConsumerEvents } from '../consumer/events.js';
import type { ConsumerOptions } from '../consumer/options.js';
import { queuesOf } from '../consumer/queues.js';
import { Runner } from '../consumer/runner.js';
import { wire } from '../consumer/wire.js';
import type { Gate } from '../flow/gate.js';
import { formatOf } from '../formats/format-of.js';
import { HttpClient } from '../http/http-client.js';
import type { CallOutcome } from '../http/outcome.js';
import type { WireRequest } from '../http/request.js';
import { formatDuration, parseDuration } from '../job/duration.js';
import type { Duration, JobInput, JobResult } from '../job/job.js';
import { JsonDocument, jsonObject } from '../job/json-document.js';
import { type Always, type Answer, outcomeOf } from './answer.js';
import { type KitOptions, kitSettings } from './kit-settings.js';
import { ManualClock } from './manual-clock.js';
import {
  type DeadLetter,
  deadLetter,
  type SentCall,
  sentCall,
  type SentReply,
  sentReply,
} from './records.js';
import { Script } from './script.js';

/** The AMQP headers and properties of a message. With `replyTo`, the job gets a reply. */
export type Envelope = MessageProperties & { headers?: MessageHeaders };

/** With no host prompt, a callback is a message of its own and so a step on the clock. */
const OPEN_GATE: Gate = {
  admit: () => ({ answer: 'call', done: () => undefined }),
  judged: () => undefined,
  isPrompt: () => false,
};

/** Takes an instance of a `BaseConsumer` subclass, or the class if it needs no arguments. */
export function testConsumer<T extends BaseConsumer>(
  subject: T | (new () => T),
  options: KitOptions = {},
): TestKit<T> {
  const consumer = typeof subject === 'function' ? new subject() : subject;
  if (consumer instanceof BaseConsumer) return new TestKit(consumer, options);
  throw new TypeError(`Expected a subclass of BaseConsumer, got ${inspect(subject, { depth: 0 })}`);
}

/** One consumer on the real runner, with a script for a network and a manual clock for a broker. */
export class TestKit<T extends BaseConsumer = BaseConsumer> {
  /** Job calls, callbacks, token requests and calls on `this.http`. */
  readonly calls: SentCall[] = [];
  readonly results: JobResult[] = [];
  readonly replies: SentReply[] = [];
  readonly deadLetters: DeadLetter[] = [];
  /** How hooks broke, where the stock behaviour stood in for them. */
  readonly brokenHooks: string[] = [];

  private readonly script = new Script();
  private readonly options: ConsumerOptions;
  private readonly runner: Runner;
  private readonly clock: ManualClock;
  private readonly startMs: number;
  /** Kept for the test to hear of: the runner turns every error into a failed try. */
  private readonly unscripted: string[] = [];

  constructor(
    readonly consumer: T,
    { startAt = new Date(), ...keys }: KitOptions,
  ) {
    this.startMs = startAt.getTime();
    if (Number.isNaN(this.startMs)) throw new TypeError('Expected a valid Date as startAt');
    this.clock = new ManualClock(this.startMs);
    const { options, http } = kitSettings(consumer, keys);
    this.options = options;
    const client = new HttpClient(http, { send: (request) => Promise.resolve(this.send(request)) });
    const events = new ConsumerEvents();
    events.on('brokenHook', ({ reason }) => this.brokenHooks.push(reason));
    const parts = wire(consumer, options, formatOf(options), client);
    this.runner = new Runner({ ...parts, events, now: () => this.clock.nowMs }, OPEN_GATE);
  }

  get now(): Date {
    return new Date(this.clock.nowMs);
  }

  /** Answers for the next calls to any URL, one each. */
  respond(...answers: (Answer | Always)[]): this {
    this.script.add(undefined, answers);
    return this;
  }

  /** Answers for the next calls to one URL. A URL without a query matches any query. */
  respondTo(url: string | RegExp, ...answers: (Answer | Always)[]): this {
    this.script.add(url, answers);
    return this;
  }

  /** Checks a job as the API does, and returns its id. Nothing runs until `run` or `advance`. */
  enqueue(job: JobInput, { headers, ...properties }: Envelope = {}): string {
    const document = JsonDocument.parse(jsonObject(job));
    const { id, message } = prepareJob(this.options, document, headers);
    this.store({ ...message, properties: { ...message.properties, ...properties } });
    return id;
  }

  /** Puts any message on the api queue, unchecked. A string or a Buffer goes as it is. */
  publish(message: object | string, { headers = {}, ...properties }: Envelope = {}): void {
    const isRaw = typeof message === 'string' || Buffer.isBuffer(message);
    const body = isRaw ? Buffer.from(message) : jsonObject(message);
    this.store({ to: { queue: this.options.apiQueue }, body, headers, properties });
  }

  /** Moves the clock on until every job has ended. */
  run(): Promise<void> {
    return this.clock.advance(Infinity);
  }

  /** Moves the clock on by a duration such as `2m`, running all that is due by then. */
  async advance(duration: Duration): Promise<void> {
    const waitMs = parseDuration(duration);
    if (waitMs !== undefined) return this.clock.advance(waitMs);
    throw new TypeError(`Expected a duration with a unit, such as '2m', got ${inspect(duration)}`);
  }

  private store(message: Outgoing): void {
    const { api, callbacks, dead } = queuesOf(this.options);
    const { to, delayMs = 0 } = message;
    const queue = 'queue' in to ? to.queue : undefined;
    const isResult = 'exchange' in to && to.routingKey === this.options.successRoutingKey;
    this.clock.after(delayMs, () => {
      if (queue === api || queue === callbacks) return this.deliver(message);
      if (queue === dead) this.deadLetters.push(deadLetter(message));
      else if (isResult) this.results.push(JSON.parse(message.body.toString()) as JobResult);
      else this.replies.push(sentReply(message));
    });
  }

  private async deliver(message: Message): Promise<void> {
    const delivery = { ...message, redelivered: false, persistent: true, revoked: false };
    const { successors } = await this.runner.handle(delivery);
    for (const successor of successors) this.store(successor);
    const [problem] = this.unscripted.splice(0);
    if (problem) throw new Error(problem);
  }

  private send(request: WireRequest): CallOutcome {
    const call = sentCall(request, this.clock.nowMs - this.startMs);
    this.calls.push(call);
    const answer = this.script.take(call.url);
    if (answer === 'timeout') this.clock.nowMs += request.timeoutMs;
    if (answer) return outcomeOf(answer, request);

    const message =
      `No answer is scripted for call ${this.calls.length}, ${call.method} ${call.url} at ` +
      `${formatDuration(call.atMs)}. Add one with respond() or respondTo(), or repeat one with ` +
      `always(). URLs with answers left: ${this.script.urls.join(', ') || 'none'}`;
    this.unscripted.push(message);
    return { error: { kind: 'refused', message } };
  }
}
