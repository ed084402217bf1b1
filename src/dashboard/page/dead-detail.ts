import { h } from 'preact';
import type { DeadLetterFilter } from '../../admin/dead-letter-filter.js';
import type { DeadLetter } from '../../admin/dead-letter.js';
import type { TryRecord } from '../../consumer/headers.js';
import { get, pathOf } from './api.js';
import type { Action } from './dead-action.js';
import { button, code, dd, div, dl, dt, h3, li, ol, p, pre } from './elements.js';
import { span, strong, type View } from './elements.js';
import { formatMs } from './format.js';
import { Modal, notice, timeOf } from './parts.js';
import { useLoad } from './use-load.js';

interface DeadDetailProps {
  consumer: string;
  letter: DeadLetter;
  onAction: (action: Action) => void;
  onClose: () => void;
}

export function DeadDetail({ consumer, letter, onAction, onClose }: DeadDetailProps): View {
  const { job_id, stage, host, reason, dead_at, history } = letter;
  const { value: whole, error } = useLoad((signal) => withJob(consumer, letter, signal), [letter]);
  const content = (close: () => void): View => {
    const act = (verb: Action['verb']) => (): void => {
      close();
      onAction({ verb, selection: { ids: [job_id], ...filterFor(letter) } });
    };
    return [
      dl(
        'facts',
        fact('Job', code({}, job_id)),
        fact('Reason', reason),
        fact('Stage', stage),
        fact('Host', host),
        fact('Given up', dead_at && timeOf(dead_at)),
      ),
      div(
        'row',
        button({ class: 'primary', onClick: act('replay') }, 'Replay'),
        button({ class: 'bad', onClick: act('purge') }, 'Purge'),
      ),
      h3({}, 'Tries'),
      history.length > 0
        ? ol('history stack', history.map(recordOf))
        : p('muted', 'No try was recorded.'),
      div('row', h3({}, 'Job'), span('muted', 'Secrets are hidden')),
      error && notice('bad', 'The whole job could not be read.', error.message),
      pre({}, JSON.stringify((whole ?? letter).job, null, 2)),
    ];
  };
  return h(Modal, { title: 'Dead letter', isDrawer: true, onClose, content });
}

/** A list leaves out a large job. */
async function withJob(
  consumer: string,
  letter: DeadLetter,
  signal: AbortSignal,
): Promise<DeadLetter> {
  if (!(letter.job as { omitted?: boolean } | null)?.omitted) return letter;
  const path = pathOf(consumer, `dead/${encodeURIComponent(letter.job_id)}`);
  return get(path, filterFor(letter), signal);
}

/** Tells a dead letter from others with its id. */
function filterFor({ stage, dead_at }: DeadLetter): DeadLetterFilter {
  return dead_at ? { stage, since: dead_at, until: dead_at } : { stage };
}

function fact(name: string, value: View): View {
  return value && [dt({}, name), dd({}, value)];
}

/** Anybody can publish to a dead queue, so a field may hold something other than text. */
function recordOf(record: TryRecord): View {
  return li(
    'stack',
    div(
      'row',
      strong({}, `Try ${record.try}`),
      String(record.reason),
      span('muted push', `${formatMs(record.duration_ms)} · `, timeOf(String(record.at))),
    ),
    record.response && pre({}, String(record.response)),
  );
}
