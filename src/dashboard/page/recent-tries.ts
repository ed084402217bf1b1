import { useRef, useState } from 'preact/hooks';
import type { ActivityReport, RecentTry } from '../../telemetry/activity.js';
import { button, code, div, input, span, type View } from './elements.js';
import { formatMs } from './format.js';
import { badge, card, empty, timeOf, type Tone } from './parts.js';
import { replaceRoute, type Route } from './route.js';
import { type Column, tableOf } from './table.js';

const OUTCOMES: Record<RecentTry['outcome'], [Tone, string]> = {
  success: ['good', 'Succeeded'],
  retry: ['warn', 'Will retry'],
  dead: ['bad', 'Given up'],
};

const COLUMNS: readonly Column<RecentTry>[] = [
  { title: 'Job', kind: 'id', cell: ({ job_id }) => code({ title: job_id }, job_id) },
  { title: 'Outcome', kind: 'short', cell: ({ outcome }) => badge(...OUTCOMES[outcome]) },
  { title: 'Call', cell: callOf },
  { title: 'Try', kind: 'number', cell: (each) => `${each.try} of ${each.max_tries}` },
  { title: 'Took', kind: 'number', cell: ({ duration_ms }) => formatMs(duration_ms) },
  { title: 'Ended', kind: 'number', cell: ({ at }) => timeOf(at) },
];

interface RecentTriesProps {
  /** `search` tells the answers to different searches apart. */
  activity: (ActivityReport & { search: string }) | undefined;
  route: Route;
  failedOnly: boolean;
  onFailedOnly: (failedOnly: boolean) => void;
}

export function RecentTries({ activity, route, failedOnly, onFailedOnly }: RecentTriesProps): View {
  const [isPaused, setPaused] = useState(false);
  const list = useRef<HTMLDivElement>(null);
  const shown = useRef(activity);
  const isHeld = isPaused || holdsSelection(list.current);
  if (!isHeld || activity?.search !== shown.current?.search) shown.current = activity;

  const tries = shown.current?.tries ?? [];
  const tools = div(
    'row push',
    input({
      type: 'search',
      'aria-label': 'Search by job id',
      placeholder: 'Find a job id',
      value: route.job ?? '',
      onInput: (event) => replaceRoute({ ...route, job: event.currentTarget.value }),
    }),
    button({ 'aria-pressed': failedOnly, onClick: () => onFailedOnly(!failedOnly) }, 'Failures'),
    button({ 'aria-pressed': isPaused, onClick: () => setPaused(!isPaused) }, 'Pause'),
  );
  const nothing =
    route.job || failedOnly
      ? empty('No try matches', 'Only the latest tries of this worker are kept.')
      : empty('No tries yet', 'Each try appears here as it ends.');
  return card(
    'Recent tries',
    [span('muted', 'Made by this worker'), tools],
    div({ ref: list, class: 'live' }, tries.length > 0 ? tableOf(COLUMNS, tries, keyOf) : nothing),
  );
}

/** New rows would push away the one that is being copied. */
function holdsSelection(list: HTMLElement | null): boolean {
  const selection = getSelection();
  return !!list && !!selection && !selection.isCollapsed && list.contains(selection.anchorNode);
}

function keyOf({ job_id, stage, try: number, at }: RecentTry): string {
  return `${at} ${stage} ${number} ${job_id}`;
}

function callOf({ stage, target, reason, retry_in_ms }: RecentTry): View {
  const next = retry_in_ms === undefined ? '' : ` · again in ${formatMs(retry_in_ms)}`;
  return [
    stage !== 'call' && span('muted', `${stage} `),
    target,
    reason && div('muted', reason + next),
  ];
}
