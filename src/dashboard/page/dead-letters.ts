import { h } from 'preact';
import { useState } from 'preact/hooks';
import type { DeadLetterSummary } from '../../admin/dead-letter-summary.js';
import { get, pathOf } from './api.js';
import type { TabProps } from './app.js';
import { type Action, DeadAction } from './dead-action.js';
import { causes } from './dead-causes.js';
import { FilterBar, filterOf } from './dead-filter.js';
import { DeadList } from './dead-list.js';
import { button, div, p, type View } from './elements.js';
import { empty, notice } from './parts.js';
import { queryOf } from './route.js';
import { useLoad } from './use-load.js';

/** Loaded on request and never polled: each look reads through the dead queue. */
export function DeadLetters({ consumer: { name, dead }, route }: TabProps): View {
  const [loads, setLoads] = useState(0);
  const [action, setAction] = useState<Action>();
  const [report, setReport] = useState<View>();
  const filter = filterOf(route);
  const filterKey = queryOf(filter);
  const { value: counted, error } = useLoad(
    async (signal) => ({
      ...(await get<DeadLetterSummary>(pathOf(name, 'dead-summary'), filter, signal)),
      filterKey,
    }),
    [filterKey, loads],
  );
  const summary = counted?.filterKey === filterKey ? counted : undefined;

  const reload = (): void => setLoads((count) => count + 1);
  const onDone = (outcome: View): void => {
    setReport(outcome);
    reload();
  };
  const selection = filterKey ? filter : { all: true };
  const scope = filterKey ? 'matching' : 'all';
  const isEmpty = summary?.total === 0;
  const hasNews = !filterKey && summary && dead !== null && dead > summary.total;
  const actionButton = (verb: Action['verb'], style: string, text: string): View =>
    button(
      { class: style, disabled: isEmpty, onClick: () => setAction({ verb, selection }) },
      text,
    );

  const nothing = filterKey
    ? empty('No dead letter matches', 'Clear the filter to see them all.')
    : empty('No dead letters', 'A job that is given up is kept here, with its tries, for replay.');
  return [
    div(
      'row',
      h(FilterBar, { route }),
      div(
        'row push',
        button({ onClick: reload }, hasNews ? 'Show new ones' : 'Refresh'),
        actionButton('purge', 'bad', `Purge ${scope}`),
        actionButton('replay', 'primary', `Replay ${scope}`),
      ),
    ),
    div({ role: 'status' }, report),
    error && notice('bad', 'The dead letters could not be read.', error.message),
    isEmpty && div('card', nothing),
    !summary && !error && p('card empty muted', 'Counting by cause…'),
    summary && !isEmpty && causes(summary, route),
    !isEmpty && h(DeadList, { key: filterKey, consumer: name, filter, loads, onAction: setAction }),
    action &&
      h(DeadAction, { consumer: name, action, onDone, onClose: () => setAction(undefined) }),
  ];
}
