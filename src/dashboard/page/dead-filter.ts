import { useLayoutEffect, useState } from 'preact/hooks';
import type { DeadLetterFilter } from '../../admin/dead-letter-filter.js';
import { a, button, form, input, option, select, type View } from './elements.js';
import { linkTo, queryOf, type Route } from './route.js';

const STAGES = {
  '': 'Any stage',
  call: 'call',
  callback: 'callback',
  failure_callback: 'failure_callback',
  invalid: 'invalid',
};
const AGES = { '': 'Any time', '1h': 'Last hour', '24h': 'Last day', '7d': 'Last week' };

export function filterOf({ job, host, reason, stage, since }: Route): DeadLetterFilter {
  const given = Object.entries({ host, reason, stage, since }).filter(([, text]) => text?.trim());
  const id = job?.trim();
  return { ...Object.fromEntries(given), ids: id ? [id] : undefined };
}

export function FilterBar({ route }: { route: Route }): View {
  const [draft, setDraft] = useState(route);
  useLayoutEffect(() => setDraft(route), [linkTo(route)]);

  const apply = (wanted: Route): void => void (location.hash = linkTo(wanted));
  const onSubmit = (event: Event): void => {
    event.preventDefault();
    apply(draft);
  };
  const field = (name: keyof Route, title: string): View =>
    input({
      type: 'search',
      'aria-label': title,
      placeholder: title,
      value: draft[name] ?? '',
      onInput: (event) => setDraft({ ...draft, [name]: event.currentTarget.value }),
    });
  const choice = (name: keyof Route, title: string, choices: Record<string, string>): View => {
    const value = draft[name] ?? '';
    // A link may name a value that is not on offer, and the filter in force must be seen.
    const offered = value in choices ? choices : { ...choices, [value]: value };
    return select(
      {
        'aria-label': title,
        value,
        onChange: (event) => apply({ ...draft, [name]: event.currentTarget.value }),
      },
      Object.entries(offered).map(([each, text]) => option({ value: each }, text)),
    );
  };
  const unfiltered = linkTo({ consumer: route.consumer, tab: route.tab });
  return form(
    { class: 'row', role: 'search', onSubmit },
    field('job', 'Job id'),
    field('host', 'Host'),
    field('reason', 'Reason contains'),
    choice('stage', 'Stage', STAGES),
    choice('since', 'Given up', AGES),
    button({}, 'Filter'),
    queryOf(filterOf(route)) && a({ class: 'button', href: unfiltered }, 'Clear'),
  );
}
