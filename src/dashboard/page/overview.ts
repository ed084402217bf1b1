import { h } from 'preact';
import { useState } from 'preact/hooks';
import type { ConsumerOverview } from '../../admin/overview.js';
import type { ActivityReport } from '../../telemetry/activity.js';
import { get, pathOf } from './api.js';
import type { TabProps } from './app.js';
import { charts } from './charts.js';
import { counts } from './counts.js';
import { a, code, div, h2, span, type View } from './elements.js';
import { countOf } from './format.js';
import { hosts } from './hosts.js';
import { Command, empty, notice } from './parts.js';
import { RecentTries } from './recent-tries.js';
import { linkTo } from './route.js';
import { curlFor } from './send-job.js';
import { POLL_MS, useLoad } from './use-load.js';

export function OverviewTab({ consumer, route }: TabProps): View {
  const [failedOnly, onFailedOnly] = useState(false);
  const search = { job_id: route.job?.trim(), failed: failedOnly };
  const { value: activity, error } = useLoad(
    async (signal) => ({
      ...(await get<ActivityReport>(pathOf(consumer.name, 'activity'), search, signal)),
      search: JSON.stringify(search),
    }),
    [search.job_id, failedOnly],
    POLL_MS,
  );
  return [
    consumer.unread && unreadResults(consumer),
    isUnused(consumer) && firstJob(consumer),
    caption('Queues', 'On the broker, for all workers together. Running jobs are not counted'),
    counts(consumer),
    caption('Activity', 'This worker alone, callbacks included'),
    error && notice('warn', 'Activity is not up to date.', error.message),
    charts(activity?.series),
    hosts(consumer),
    h(RecentTries, { activity, route, failedOnly, onFailedOnly }),
  ];
}

function caption(title: string, scope: string): View {
  return div('caption row', h2({}, title), span('muted', scope));
}

function unreadResults({ results }: ConsumerOverview): View {
  return notice('warn', 'Nobody reads the success queue.', [
    `It holds ${countOf(results ?? 0, 'result')} and grows with every success. Attach a consumer to it, or set `,
    code({}, 'success_retention'),
    ' so that results expire.',
  ]);
}

function isUnused({ ready, waiting, set_aside, results, dead, hosts }: ConsumerOverview): boolean {
  return ready === 0 && !waiting && !set_aside && !results && !dead && hosts.length === 0;
}

function firstJob({ name }: ConsumerOverview): View {
  const form = a(
    { class: 'button', href: linkTo({ consumer: name, tab: 'send' }) },
    'Open the form',
  );
  const ways = [h(Command, { text: curlFor(name) }), form];
  return div('card', empty('No jobs yet', 'Send one from a terminal, or from this page.', ways));
}
