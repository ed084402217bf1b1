import type { DeadLetterFilter } from '../admin/dead-letter-filter.js';
import type { DeadLetter } from '../admin/dead-letter.js';
import { DeadLetters, type Paging } from '../admin/dead-letters.js';
import { loadSettings } from '../config/load.js';
import { CommandError, EXIT } from './exit-codes.js';
import { countOf, formatCount, table } from './layout.js';
import { brokerAddresses } from './reach-broker.js';
import { print, printJson, tell } from './terminal.js';
import { type BrokerFlags, chosenConsumers, withBroker } from './with-broker.js';

export type ListFlags = BrokerFlags & DeadLetterFilter & Paging & { summary?: boolean };

export async function listDead(flags: ListFlags): Promise<number> {
  const { host, stage, reason, since, until } = flags;
  const filter = { host, stage, reason, since, until };
  const isFiltered = Object.values(filter).some((part) => part !== undefined);
  const shown = await (flags.summary ? printCauses(filter, flags) : printPage(filter, flags));
  if (shown === 0 && !flags.json) {
    const none = isFiltered || flags.offset ? 'No dead letter matches' : 'No dead letters';
    await tell(`${none} on ${brokerOf(flags)}.`);
  }
  return EXIT.ok;
}

export async function showDead(id: string, flags: BrokerFlags): Promise<number> {
  const found = await askEach(flags, async (letters) => ({ letter: await letters.show(id) }));
  const { consumer, letter } = found.find((each) => each.letter) ?? {};
  if (!consumer || !letter)
    throw new CommandError(`No dead letter on ${brokerOf(flags)} has the id ${id}`);
  await (flags.json ? printJson({ consumer, ...letter }) : print(describe(consumer, letter)));
  return EXIT.ok;
}

async function printPage(filter: DeadLetterFilter, flags: ListFlags): Promise<number> {
  const pages = await askEach(flags, (letters) => letters.list(filter, flags));
  const items = pages.flatMap(({ consumer, items }) => items.map((it) => ({ consumer, ...it })));
  const nextOffset = pages.find((page) => page.next_offset !== null)?.next_offset ?? null;
  const isCounted = pages.every((page) => page.total !== null);
  const total = isCounted ? pages.reduce((sum, page) => sum + (page.total ?? 0), 0) : null;
  if (flags.json) {
    await printJson({ items, total, next_offset: nextOffset });
  } else if (items.length > 0) {
    const rows = items.map((item) => {
      const { consumer, job_id: id, dead_at: deadAt, stage, host, reason } = item;
      return [consumer, id, timeOf(deadAt), stage, host, reason];
    });
    await print(table([['CONSUMER', 'ID', 'GIVEN UP', 'STAGE', 'HOST', 'REASON'], ...rows]));
    const extent = total === null ? 'There are more' : `${countOf(total, 'dead letter')} in all`;
    if (nextOffset !== null) await tell(`${extent}: add --offset ${nextOffset}, or --summary.`);
  }
  return items.length;
}

async function printCauses(filter: DeadLetterFilter, flags: ListFlags): Promise<number> {
  const summaries = await askEach(flags, (letters) => letters.summary(filter));
  const groups = summaries
    .flatMap(({ consumer, groups }) => groups.map((group) => ({ consumer, ...group })))
    .sort((a, b) => b.count - a.count);
  const total = summaries.reduce((sum, summary) => sum + summary.total, 0);
  const others = summaries.reduce((sum, summary) => sum + summary.others, 0);
  if (flags.json) {
    await printJson({ total, groups, others });
  } else if (total > 0) {
    const rows = groups.map(({ consumer, count, last_dead_at: lastAt, stage, host, reason }) => [
      consumer,
      count,
      timeOf(lastAt),
      stage,
      host,
      reason,
    ]);
    await print(table([['CONSUMER', 'COUNT', 'LATEST', 'STAGE', 'HOST', 'REASON'], ...rows]));
    if (others > 0) await tell(`${formatCount(others)} more have rarer causes.`);
  }
  return total;
}

function askEach<Answer>(
  flags: BrokerFlags,
  ask: (letters: DeadLetters) => Promise<Answer>,
): Promise<(Answer & { consumer: string })[]> {
  const settings = loadSettings(flags.config);
  const consumers = chosenConsumers(settings, flags.consumer);
  return withBroker(settings, (broker) =>
    Promise.all(
      consumers.map(async (options) => ({
        ...(await ask(new DeadLetters(broker, options))),
        consumer: options.name,
      })),
    ),
  );
}

/** A terminal that lacks the service's `RABBITMQ_URL` looks at the embedded broker instead. */
function brokerOf({ config }: BrokerFlags): string {
  return brokerAddresses(loadSettings(config).broker).join(', ');
}

function describe(consumer: string, letter: DeadLetter): string {
  const facts = table([
    ['Id', letter.job_id],
    ['Consumer', consumer],
    ['Stage', letter.stage],
    ['Host', letter.host],
    ['Given up', timeOf(letter.dead_at)],
    ['Reason', letter.reason],
  ]);
  const tries = letter.history.map((record) => [
    record.try,
    record.at,
    record.duration_ms,
    record.reason,
    record.response,
  ]);
  const history =
    tries.length > 0 ? [table([['TRY', 'AT', 'MS', 'REASON', 'RESPONSE'], ...tries])] : [];
  return [facts, ...history, JSON.stringify(letter.job, null, 2)].join('\n\n');
}

function timeOf(isoTime: string | null): string | undefined {
  return isoTime?.replace(/\.\d+Z$/, 'Z');
}
