import { h } from 'preact';
import { useState } from 'preact/hooks';
import type { ConsumerOverview, Overview } from '../../admin/overview.js';
import { ApiError, get, token } from './api.js';
import { DeadLetters } from './dead-letters.js';
import { a, div, main, p, type View } from './elements.js';
import { OverviewTab } from './overview.js';
import { empty, notice } from './parts.js';
import { type Route, useRoute } from './route.js';
import { SendJob } from './send-job.js';
import { signIn } from './sign-in.js';
import { topBar } from './top-bar.js';
import { POLL_MS, useLoad } from './use-load.js';

export interface TabProps {
  consumer: ConsumerOverview;
  route: Route;
}

export function App(): View {
  const route = useRoute();
  const [tokenChanges, setTokenChanges] = useState(0);
  const { value: overview, error } = useLoad(
    (signal) => get<Overview>('consumers', {}, signal),
    [tokenChanges],
    POLL_MS,
  );
  const changeToken = (value?: string): void => {
    if (value === undefined) token.forget();
    else token.set(value);
    setTokenChanges(tokenChanges + 1);
  };
  if (error instanceof ApiError && error.status === 401) {
    return signIn(error.hadToken, changeToken);
  }

  const consumers = overview?.consumers ?? [];
  const consumer = consumers.find(({ name }) => name === (route.consumer ?? name));
  const onSignOut = token.get() === null ? undefined : () => changeToken();
  return [
    topBar({ overview, consumer, route, isReachable: !error, onSignOut }),
    main(
      'stack',
      problemOf(overview, error),
      consumer && div({ class: 'stack', key: consumer.name }, tabOf({ consumer, route })),
      overview && !consumer && noSuchConsumer(),
      !overview && !error && p('empty muted', 'Loading…'),
    ),
  ];
}

function tabOf(props: TabProps): View {
  if (props.route.tab === 'dead') return h(DeadLetters, props);
  return props.route.tab === 'send' ? h(SendJob, props) : h(OverviewTab, props);
}

function problemOf(overview: Overview | undefined, error: Error | undefined): View {
  if (error) {
    const stale = overview ? 'The figures below are the last it gave. ' : '';
    return notice('bad', error.message, `${stale}This page keeps trying.`);
  }
  const problem = overview?.broker.problem;
  const advice = 'Stored jobs are kept, and work resumes when it is back.';
  return problem && notice('bad', 'The broker is unavailable.', `${advice} Cause: ${problem}`);
}

function noSuchConsumer(): View {
  const back = a({ class: 'button', href: '#' }, 'Show the first consumer');
  return div('card', empty('No such consumer', 'This worker has none of that name.', back));
}
