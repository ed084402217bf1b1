import { h } from 'preact';
import { useState } from 'preact/hooks';
import type { BulkResult, Selection } from '../../admin/dead-letters.js';
import { pathOf, post } from './api.js';
import { button, div, p, type View } from './elements.js';
import { countOf } from './format.js';
import { Modal, notice } from './parts.js';
import { useLoad } from './use-load.js';

export interface Action {
  readonly verb: 'replay' | 'purge';
  readonly selection: Selection;
}

const WORDS = {
  replay: {
    name: 'Replay',
    busy: 'Replaying…',
    done: 'Replayed',
    style: 'primary',
    effect: 'Each keeps its id and gets fresh tries. Only the stage that failed is repeated.',
  },
  purge: {
    name: 'Purge',
    busy: 'Purging…',
    done: 'Purged',
    style: 'primary bad',
    effect: 'A purged job is deleted for good and cannot be replayed.',
  },
};

interface DeadActionProps {
  consumer: string;
  action: Action;
  /** Told how it ended, even if the dialog was closed in the meantime. */
  onDone: (outcome: View) => void;
  onClose: () => void;
}

/** Asks before it acts, with the count that a dry run finds. */
export function DeadAction({ consumer, action, onDone, onClose }: DeadActionProps): View {
  const { verb, selection } = action;
  const { name, busy, done, style, effect } = WORDS[verb];
  const [isBusy, setBusy] = useState(false);
  const run = (dryRun: boolean): Promise<BulkResult> =>
    post(pathOf(consumer, `dead/${verb}`), JSON.stringify({ ...selection, dry_run: dryRun }));
  const { value: trial, error } = useLoad(() => run(true), [action]);

  const content = (close: () => void): View => {
    const confirm = (): void => {
      setBusy(true);
      void run(false)
        .then(
          ({ count }) => notice('good', `${done} ${countOf(count, 'dead letter')}.`),
          ({ message }: Error) => notice('bad', `The ${verb} did not finish.`, message),
        )
        .then(onDone)
        .finally(close);
    };
    return [
      p('muted', effect, !selection.ids && ' Any that arrive before you confirm are included.'),
      error && notice('bad', 'They could not be counted.', error.message),
      div(
        'row',
        button({ class: 'push', onClick: close }, isBusy ? 'Hide' : 'Cancel'),
        button(
          { class: style, disabled: isBusy || !trial?.count, onClick: confirm },
          isBusy ? busy : name,
        ),
      ),
    ];
  };
  const title = trial ? `${name} ${countOf(trial.count, 'dead letter')}?` : 'Counting…';
  return h(Modal, { title, onClose, content });
}
