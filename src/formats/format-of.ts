import type { Format } from '../consumer/format.js';
import type { ConsumerOptions } from '../consumer/options.js';
import { plainFormat } from './plain.js';

export function formatOf(_options: ConsumerOptions): Format {
  return plainFormat;
}
