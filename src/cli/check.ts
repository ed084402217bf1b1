import { findConfigFile, loadSettings } from '../config/load.js';
import type { ConsumerOptions } from '../consumer/options.js';
import { queuesOf } from '../consumer/queues.js';
import { formatDuration } from '../job/duration.js';
import { describeSchedule } from '../retry/schedule.js';
import { EXIT } from './exit-codes.js';
import { table } from './layout.js';
import { brokerAddresses, reachBroker } from './reach-broker.js';
import { print, printJson } from './terminal.js';

export interface CheckFlags {
  config?: string;
  connect?: boolean;
  json?: boolean;
}

export async function check({ config, connect, json }: CheckFlags): Promise<number> {
  const file = config ?? findConfigFile();
  const { broker, server, consumers } = loadSettings(file);
  const addresses = brokerAddresses(broker);
  const problems = connect ? await reachBroker(broker) : undefined;
  const isReachable = problems?.includes(undefined);

  if (json) {
    await printJson({
      file: file ?? null,
      broker: {
        driver: broker.driver,
        addresses,
        reachable: isReachable ?? null,
        problems: problems?.filter(Boolean) ?? [],
      },
      consumers: consumers.map((consumer) => ({
        name: consumer.name,
        queues: queuesOf(consumer),
        exchange: consumer.exchange,
        routing_key: consumer.routingKey,
        schedule: describeSchedule(consumer.retry),
      })),
    });
  } else {
    const state = (index: number): string =>
      problems ? (problems[index] ?? 'reachable') : 'not tried; add --connect';
    const parts = [
      file ? `${file} is valid.` : 'There is no configuration file, so the defaults apply.',
      table([
        ...addresses.map((address, index) => ['Broker', `${address} (${state(index)})`]),
        ['HTTP', `${server.host} port ${server.port}, ${server.token ? 'with a' : 'no'} token`],
      ]),
      ...consumers.map(describeConsumer),
    ];
    await print(parts.join('\n\n'));
  }
  return isReachable === false ? EXIT.brokerUnavailable : EXIT.ok;
}

function describeConsumer(consumer: ConsumerOptions): string {
  const { name, exchange, routingKey, retry, caller, flow } = consumer;
  const queues = queuesOf(consumer);
  const rows = [
    ['jobs', `${queues.api}, or exchange ${exchange} with key ${routingKey}`],
    ['results', queues.success],
    ['dead letters', queues.dead],
    ['schedule', describeSchedule(retry)],
    ['calls', `${flow.concurrency} at once, each within ${formatDuration(caller.timeoutMs)}`],
  ];
  const role = consumer.consume === false ? ' (this process only enqueues)' : '';
  return `Consumer ${name}${role}\n${table(rows, '  ')}`;
}
