export {
  type Address,
  type Broker,
  BrokerUnavailableError,
  type Message,
  type Topology,
} from './broker/broker.js';
export { UnknownConsumerError } from './client/enqueue.js';
export { JobGivenUpError } from './client/read-reply.js';
export { ReplyTimeoutError } from './client/replies.js';
export { ConfigError } from './config/config-error.js';
export type { ConsumerConfig, QueueProConfig } from './config/document.js';
export { BaseConsumer, type Failure } from './consumer/base-consumer.js';
export type { DeadLetterEvent, TryEvent } from './consumer/events.js';
export type { JobMessage, JobSource, Outcome, Reply } from './consumer/format.js';
export type { CallError } from './http/outcome.js';
export { type CallInput, InvalidJobError, type JobInput, type JobResult } from './job/job.js';
export type { JsonDocument } from './job/json-document.js';
export { showJob } from './job/redact.js';
export type { CallResponse } from './job/response.js';
export type { Log } from './log.js';
export { Consumer } from './nest/consumer.decorator.js';
export type { QueueProOptions } from './nest/module-options.js';
export { QueueProClient, type QueueProClientOptions } from './nest/queuepro-client.js';
export { type QueueProEvents, QueueProServer, ResultContext } from './nest/queuepro-server.js';
export { QueueProModule } from './nest/queuepro.module.js';
export { giveUp, retry, type Verdict } from './retry/verdict.js';
