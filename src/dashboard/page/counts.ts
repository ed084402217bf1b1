import type { ConsumerOverview } from '../../admin/overview.js';
import { a, div, section, span, strong, type View } from './elements.js';
import { countOf, formatCount } from './format.js';
import { linkTo } from './route.js';

export function counts(consumer: ConsumerOverview): View {
  const { name, ready, callbacks, waiting, set_aside, results, unread, dead } = consumer;
  const readers = consumer.result_readers;
  const readyNote = callbacks ? `and ${countOf(callbacks, 'callback')}` : 'next in line';
  const resultsNote = readers === null ? 'unread' : `unread, ${countOf(readers, 'reader')}`;
  return section(
    { class: 'card counts', 'aria-label': 'Queues' },
    div({}, figure('Ready', ready, readyNote)),
    div({}, figure('Waiting', waiting, 'for a retry or a delay')),
    div(set_aside ? 'warn' : '', figure('Set aside', set_aside, 'until their host is free')),
    div(unread ? 'warn' : '', figure('Results', results, resultsNote)),
    a(
      { class: dead ? 'bad' : '', href: linkTo({ consumer: name, tab: 'dead' }) },
      figure('Dead', dead, 'given up, kept for replay'),
    ),
  );
}

function figure(title: string, count: number | null, note: string): View {
  return [
    span({}, title),
    strong({}, count === null ? '–' : formatCount(count)),
    span('muted', count === null ? 'not known' : note),
  ];
}
