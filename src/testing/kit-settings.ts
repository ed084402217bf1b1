import { consumerNamed } from '../client/enqueue.js';
import type { ConsumerConfig, QueueProConfig } from '../config/document.js';
import { loadAppSettings } from '../config/load.js';
import type { BaseConsumer } from '../consumer/base-consumer.js';
import type { ConsumerOptions } from '../consumer/options.js';
import type { HttpOptions } from '../http/options.js';
import { consumerNameOf } from '../nest/consumer.decorator.js';

/** The keys of a `<name>-consumer` block, with the same defaults, and these. */
export type KitOptions = ConsumerConfig & {
  /** As at the top level of `application.yml`. */
  credentials?: QueueProConfig['credentials'];
  /** A YAML file to take the consumer's block and the credentials from, instead. */
  file?: string;
  /** Where the clock starts. The present by default. */
  startAt?: Date;
};

export function kitSettings(
  consumer: BaseConsumer,
  { file, ...keys }: Omit<KitOptions, 'startAt'>,
): { options: ConsumerOptions; http: HttpOptions } {
  const declaredName = consumerNameOf(consumer.constructor);
  if (file !== undefined && declaredName === undefined) {
    throw new TypeError(
      `${consumer.constructor.name} needs @Consumer(name) to say which block of ${file} is its own`,
    );
  }
  if (file !== undefined && Object.keys(keys).length > 0) {
    throw new TypeError(`Give either file or ${Object.keys(keys).join(', ')}, not both`);
  }
  const name = declaredName ?? 'test';
  const { credentials, ...block } = keys;
  const config: QueueProConfig = { credentials };
  config[`${name}-consumer`] = block;
  const { consumers, http } = loadAppSettings(file === undefined ? { config } : { file }, [name]);
  return { options: consumerNamed(consumers, name), http };
}
