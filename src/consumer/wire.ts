import type { HttpClient } from '../http/http-client.js';
import { type BaseConsumer, WIRING } from './base-consumer.js';
import type { Format } from './format.js';
import { Hooks } from './hooks.js';
import type { ConsumerOptions } from './options.js';
import type { RunnerParts } from './runner-parts.js';

/** Connects a consumer to its options, its format and the process's connections. */
export function wire(
  consumer: BaseConsumer,
  options: ConsumerOptions,
  format: Format,
  http: HttpClient,
): Pick<RunnerParts, 'options' | 'hooks' | 'caller'> {
  const { handle } = Object.assign(consumer[WIRING], { options, format });
  return {
    options,
    hooks: new Hooks(consumer, format, options.caller.timeoutMs),
    caller: http.caller(options.caller, handle),
  };
}
