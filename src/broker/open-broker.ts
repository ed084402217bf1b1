import type { Log } from '../log.js';
import type { Broker } from './broker.js';
import type { BrokerOptions } from './options.js';

/** Loads only the driver that is asked for, so that a command starts quickly. */
export async function openBroker(options: BrokerOptions, log: Log): Promise<Broker> {
  if (options.driver === 'embedded') {
    const { EmbeddedBroker } = await import('./embedded/embedded-broker.js');
    return new EmbeddedBroker(options, log);
  }
  const { RabbitMqBroker } = await import('./rabbitmq/rabbitmq-broker.js');
  return new RabbitMqBroker(options, log);
}
