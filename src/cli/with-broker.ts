import type { Broker } from '../broker/broker.js';
import { consumerNamed } from '../client/enqueue.js';
import type { Settings } from '../config/settings.js';
import type { ConsumerOptions } from '../consumer/options.js';
import { silentLog } from '../log.js';
import { connectBroker } from '../nest/connect-broker.js';
import { CommandError, EXIT } from './exit-codes.js';

/** What every command that reaches the broker takes. */
export interface BrokerFlags {
  config?: string;
  consumer?: string;
  json?: boolean;
}

export async function withBroker<T>(
  settings: Settings,
  work: (broker: Broker) => Promise<T>,
): Promise<T> {
  const broker = await connectBroker(settings, silentLog);
  try {
    return await work(broker);
  } finally {
    await broker.close();
  }
}

/** The one that `--consumer` names, else all. */
export function chosenConsumers({ consumers }: Settings, name?: string): ConsumerOptions[] {
  return name === undefined ? consumers : [consumerNamed(consumers, name)];
}

/** For a command that changes something, and so must not guess. */
export function oneConsumer(settings: Settings, name?: string): ConsumerOptions {
  const [first, ...others] = chosenConsumers(settings, name);
  if (first && others.length === 0) return first;
  const names = settings.consumers.map((consumer) => consumer.name).join(', ');
  throw new CommandError(`Say which consumer with --consumer NAME: ${names}`, EXIT.usage);
}
