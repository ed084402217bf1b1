import type { DeadLetterGroup, DeadLetterSummary } from '../../admin/dead-letter-summary.js';
import { a, footer, span, strong, type View } from './elements.js';
import { countOf, formatCount } from './format.js';
import { card, timeOf } from './parts.js';
import { linkTo, type Route } from './route.js';
import { type Column, tableOf } from './table.js';

const SHOWN_CAUSES = 10;

export function causes({ total, groups }: DeadLetterSummary, route: Route): View {
  const narrowedTo = ({ host, stage, reason }: DeadLetterGroup): string =>
    linkTo({ ...route, host: host ?? undefined, stage, reason });
  const columns: Column<DeadLetterGroup>[] = [
    { title: 'Host', kind: 'id', cell: ({ host }) => strong({}, host ?? 'No host') },
    { title: 'Stage', kind: 'short', cell: ({ stage }) => span('muted', stage) },
    {
      title: 'Reason',
      cell: (group) => a({ class: 'link', href: narrowedTo(group) }, group.reason),
    },
    { title: 'Jobs', kind: 'number', cell: ({ count }) => strong({}, formatCount(count)) },
    { title: 'Latest', kind: 'time', cell: ({ last_dead_at: at }) => at && timeOf(at) },
  ];
  const shown = groups.slice(0, SHOWN_CAUSES);
  const others = shown.reduce((left, { count }) => left - count, total);
  return card(
    'Causes',
    span('muted', `${countOf(total, 'dead letter')} by host and reason`),
    tableOf(columns, shown, narrowedTo),
    others > 0 && footer('muted', `And ${formatCount(others)} with other causes`),
  );
}
