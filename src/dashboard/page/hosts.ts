import type { HostStatus } from '../../admin/hosts.js';
import type { ConsumerOverview } from '../../admin/overview.js';
import { a, span, strong, type View } from './elements.js';
import { formatCount, formatMs } from './format.js';
import { badge, card, empty, type Tone } from './parts.js';
import { linkTo } from './route.js';
import { type Column, tableOf } from './table.js';

const STATES: Record<HostStatus['state'], [Tone, string]> = {
  new: ['neutral', 'New'],
  prompt: ['good', 'Prompt'],
  slow: ['warn', 'Slow'],
  failing: ['warn', 'Failing'],
  silent: ['bad', 'Silent'],
  'backing off': ['bad', 'Backing off'],
};

export function hosts({ name, hosts }: ConsumerOverview): View {
  const deadLettersOf = (host: string): string => linkTo({ consumer: name, tab: 'dead', host });
  const columns: Column<HostStatus>[] = [
    {
      title: 'Host',
      kind: 'id',
      cell: ({ origin }) =>
        a({ href: deadLettersOf(origin), title: `Dead letters of ${origin}` }, strong({}, origin)),
    },
    { title: 'State', kind: 'short', cell: ({ state }) => badge(...STATES[state]) },
    { title: 'Last failure', cell: failureOf },
    { title: 'Set aside', kind: 'number', cell: ({ set_aside }) => formatCount(set_aside) },
    { title: 'Running', kind: 'number', cell: ({ running }) => formatCount(running) },
    {
      title: 'Latency',
      kind: 'number',
      cell: ({ latency_ms }) => (latency_ms === null ? '–' : formatMs(latency_ms)),
    },
  ];
  return card(
    'Hosts',
    span('muted', 'As this worker finds them, worst first'),
    hosts.length > 0
      ? tableOf(columns, hosts, ({ origin }) => origin)
      : empty('No hosts yet', 'A host appears here once this worker has called it.'),
  );
}

function failureOf({ last_failure, failures_in_a_row }: HostStatus): View {
  if (last_failure === null) return undefined;
  return [last_failure, span('muted', ` · ${formatCount(failures_in_a_row)} in a row`)];
}
