import type { ConsumerOverview, Overview } from '../../admin/overview.js';
import { a, button, div, h1, header, img, nav, option, select, span } from './elements.js';
import type { View } from './elements.js';
import { formatBriefly } from './format.js';
import { badge } from './parts.js';
import { linkTo, type Route } from './route.js';

interface TopBarProps {
  overview: Overview | undefined;
  consumer: ConsumerOverview | undefined;
  route: Route;
  isReachable: boolean;
  onSignOut: (() => void) | undefined;
}

export function topBar(props: TopBarProps): View {
  const { overview, consumer, route, onSignOut } = props;
  return header(
    'top',
    div(
      'brand row',
      img({ src: 'assets/logo.svg', alt: '', width: 24, height: 24 }),
      h1({}, 'QueuePro'),
      overview && consumerPicker(overview.consumers, consumer, route),
      span({ class: 'push', role: 'status', title: overview?.broker.description }, stateOf(props)),
      onSignOut && button({ onClick: onSignOut }, 'Sign out'),
    ),
    consumer && tabs(consumer, route),
  );
}

function consumerPicker(
  consumers: readonly ConsumerOverview[],
  current: ConsumerOverview | undefined,
  { tab }: Route,
): View {
  const onChange = (event: Event): void => {
    location.hash = linkTo({ consumer: (event.target as HTMLSelectElement).value, tab });
  };
  const options = consumers.map(({ name, dead }) =>
    option({ value: name }, dead && name !== current?.name ? `${name} (has dead letters)` : name),
  );
  return select({ 'aria-label': 'Consumer', value: current?.name, onChange }, options);
}

function stateOf({ overview, consumer, isReachable }: TopBarProps): View {
  if (!isReachable) return badge('bad', 'Disconnected');
  if (overview?.broker.problem) return badge('bad', 'Broker down');
  if (!consumer) return undefined;
  return consumer.consuming ? badge('good', 'Consuming') : badge('warn', 'Not consuming');
}

function tabs({ name, dead }: ConsumerOverview, route: Route): View {
  const link = (tab: string | undefined, ...text: View[]): View =>
    a(
      {
        href: linkTo({ consumer: name, tab }),
        'aria-current': tab === route.tab ? 'page' : undefined,
      },
      ...text,
    );
  return nav(
    'tabs',
    link(undefined, 'Overview'),
    link('dead', 'Dead letters', dead ? badge('bad', formatBriefly(dead)) : undefined),
    link('send', 'Send a job'),
  );
}
