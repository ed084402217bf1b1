import { conditionOf } from '../admin/dead-letter-filter.js';
import { type BulkResult, DeadLetters, type Selection } from '../admin/dead-letters.js';
import { loadSettings } from '../config/load.js';
import { CommandError, EXIT } from './exit-codes.js';
import { countOf, formatCount } from './layout.js';
import { confirm, oneLine, print, printJson, startProgress, tell } from './terminal.js';
import { type BrokerFlags, oneConsumer, withBroker } from './with-broker.js';

export type ChangeFlags = BrokerFlags & Selection & { dryRun?: boolean; yes?: boolean };

const DONE = { replay: 'Replayed', purge: 'Purged' };

export async function changeDead(
  action: 'replay' | 'purge',
  ids: string[],
  flags: ChangeFlags,
): Promise<number> {
  const settings = loadSettings(flags.config);
  const consumer = oneConsumer(settings, flags.consumer);
  const selection = selectionOf(ids, flags);
  const mustAsk = action === 'purge' && !flags.yes && !flags.dryRun;
  if (mustAsk && !process.stdin.isTTY) {
    const message = 'Purging cannot be undone, and there is no terminal to ask on. Add --yes';
    throw new CommandError(message, EXIT.usage);
  }
  const those = (count: number): string => `${countOf(count, 'dead letter')} of ${consumer.name}`;

  const result = await withBroker(settings, async (broker) => {
    const letters = new DeadLetters(broker, consumer);
    const run = (dryRun?: boolean): Promise<BulkResult> => {
      const progress = startProgress();
      return letters[action](selection, {
        dryRun,
        onProgress: ({ scanned, matched, total }) => {
          const [seen, all, chosen] = [scanned, total, matched].map(formatCount);
          progress(`Looked at ${seen} of ${all}, ${chosen} selected`);
        },
      });
    };
    if (mustAsk) {
      const preview = await run(true);
      if (preview.count === 0) return { ...preview, dry_run: false };
      const isAgreed = await confirm(`Delete ${those(preview.count)} for good?`);
      if (!isAgreed) throw new CommandError('Nothing was purged');
    }
    return run(flags.dryRun);
  });

  const verb = result.dry_run ? `Would ${action}` : DONE[action];
  await (flags.json ? printJson(result) : print(`${verb} ${those(result.count)}.`));
  if (result.not_found.length === 0) return EXIT.ok;
  await tell(`Not found: ${oneLine(result.not_found.join(', '))}`);
  return EXIT.failed;
}

function selectionOf(ids: string[], flags: ChangeFlags): Selection {
  const { all, host, stage, reason, since, until } = flags;
  const filter = { ids: ids.length > 0 ? ids : undefined, host, stage, reason, since, until };
  if (!conditionOf(filter) && !all) {
    const message = 'Say which dead letters: their ids, a filter such as --host, or --all';
    throw new CommandError(message, EXIT.usage);
  }
  return { ...filter, all };
}
