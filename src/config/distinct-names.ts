import type { ConsumerOptions } from '../consumer/options.js';
import type { Place } from './place.js';

/** A queue or a route with two uses would run jobs twice, or run results as jobs. */
export function checkDistinctNames(
  consumers: ConsumerOptions[],
  topics: string[],
  root: Place,
): void {
  const owners = new Map<string, string>();
  const claim = (what: string, place: Place): void => {
    const owner = owners.get(what);
    if (owner) place.report(`${what} is already used by ${owner}; give each its own`);
    else owners.set(what, place.key);
  };

  for (const { name, apiQueue, successQueue, exchange, ...consumer } of consumers) {
    const place = root.at(`${name}-consumer`);
    claim(`the queue "${apiQueue}"`, place.at('api_queue'));
    claim(`the queue "${apiQueue}.dead"`, place.at('api_queue'));
    claim(`the queue "${successQueue}"`, place.at('success_queue'));
    claim(`the queue "${successQueue}.callbacks"`, place.at('success_queue'));
    claim(`the key "${consumer.routingKey}" on "${exchange}"`, place.at('routing_key'));
    claim(
      `the key "${consumer.successRoutingKey}" on "${exchange}"`,
      place.at('success_routing_key'),
    );
    // Consumers may share an exchange. A topic, being a fanout exchange, may not.
    owners.set(`the name "${exchange}"`, place.at('exchange').key);
    owners.set(`the name "${name}.results"`, `the built-in topic of ${place.key}`);
  }
  for (const { name, apiQueue, exchange } of consumers) {
    // Each api queue has a fanout exchange of its own name, unless that is its consumer's exchange.
    if (apiQueue !== exchange)
      claim(`the name "${apiQueue}"`, root.at(`${name}-consumer`).at('api_queue'));
  }
  topics.forEach((topic, index) => claim(`the name "${topic}"`, root.at('topics').at(index)));
}
