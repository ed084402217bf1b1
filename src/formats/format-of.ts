import type { Format } from '../consumer/format.js';
import type { ConsumerOptions } from '../consumer/options.js';
import { queuesOf } from '../consumer/queues.js';
import { backpackFormat } from './backpack.js';
import { jobFormat } from './job-format.js';
import { obpFormat } from './obp.js';

export function formatOf(options: ConsumerOptions): Format {
  const { format, rules } = options;
  switch (format.name) {
    case 'job':
      return jobFormat(rules.maxJobBytes);
    case 'obp':
      return obpFormat(format.forwardTo, queuesOf(options).suspects);
    case 'backpack':
      return backpackFormat(format.forwardTo);
  }
}
