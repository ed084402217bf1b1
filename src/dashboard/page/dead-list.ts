import { h } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { DeadLetterFilter } from '../../admin/dead-letter-filter.js';
import type { DeadLetter } from '../../admin/dead-letter.js';
import type { DeadLetterPage } from '../../admin/dead-letters.js';
import { get, pathOf } from './api.js';
import type { Action } from './dead-action.js';
import { DeadDetail } from './dead-detail.js';
import { button, code, div, footer, p, span, type View } from './elements.js';
import { formatCount } from './format.js';
import { card, notice, timeOf } from './parts.js';
import { type Column, tableOf } from './table.js';
import { useLoad } from './use-load.js';

const PAGE_SIZE = 25;

interface DeadListProps {
  consumer: string;
  filter: DeadLetterFilter;
  /** Rises when the list should be read again. */
  loads: number;
  onAction: (action: Action) => void;
}

export function DeadList({ consumer, filter, loads, onAction }: DeadListProps): View {
  const [offset, setOffset] = useState(0);
  const [opened, setOpened] = useState<DeadLetter>();
  const query = { ...filter, offset, limit: PAGE_SIZE };
  const { value: page, error } = useLoad(
    async (signal) => ({
      ...(await get<DeadLetterPage>(pathOf(consumer, 'dead'), query, signal)),
      offset,
    }),
    [offset, loads],
  );
  useEffect(() => {
    // A replay or a purge can empty the last page.
    if (page?.items.length === 0) setOffset(Math.max(0, page.offset - PAGE_SIZE));
  }, [page]);

  if (error) return notice('bad', 'The list could not be read.', error.message);
  if (!page) return p('card empty muted', 'Loading…');

  const columns: Column<DeadLetter>[] = [
    {
      title: 'Job',
      kind: 'id',
      cell: (letter) =>
        button({ class: 'plain', onClick: () => setOpened(letter) }, code({}, letter.job_id)),
    },
    { title: 'Stage', kind: 'short', cell: ({ stage }) => span('muted', stage) },
    { title: 'Reason', cell: ({ reason, host }) => [reason, div('muted', host)] },
    { title: 'Given up', kind: 'time', cell: ({ dead_at }) => dead_at && timeOf(dead_at) },
  ];
  const turnTo = (text: string, wanted: number | null): View =>
    button({ disabled: wanted === null, onClick: () => setOffset(wanted ?? 0) }, text);
  return card(
    'Dead letters',
    span('muted', 'Oldest first'),
    tableOf(columns, page.items, ({ job_id }, index) => `${index} ${job_id}`),
    footer(
      'row',
      span('muted', rangeOf(page, page.offset)),
      div(
        'row push',
        turnTo('Previous', page.offset > 0 ? page.offset - PAGE_SIZE : null),
        turnTo('Next', page.next_offset),
      ),
    ),
    opened &&
      h(DeadDetail, { consumer, letter: opened, onAction, onClose: () => setOpened(undefined) }),
  );
}

function rangeOf({ items, total }: DeadLetterPage, offset: number): string {
  const range = `${formatCount(offset + 1)}–${formatCount(offset + items.length)}`;
  return total === null ? range : `${range} of ${formatCount(total)}`;
}
