import { createRequire } from 'node:module';
import { Command, CommanderError, InvalidArgumentError } from 'commander';
import { errorMessage } from '../error-message.js';
import type { CheckFlags } from './check.js';
import type { ChangeFlags } from './dead-change.js';
import type { ListFlags } from './dead-view.js';
import { EXIT, exitCodeOf } from './exit-codes.js';
import { print, tell } from './terminal.js';

// A command's module is imported only when it runs, so that each starts quickly.

type Flags = CheckFlags & ListFlags & ChangeFlags;

const EXIT_CODES = `
Exit codes:
  0 done   1 failed   2 bad command line or configuration   3 broker unreachable`;

/** Resolves with the exit code. */
export async function run(argv: string[]): Promise<number> {
  const { version } = createRequire(import.meta.url)('../../package.json') as { version: string };
  const program = new Command('queuepro')
    .description('Makes the HTTP call that a JSON job describes, and retries it if it fails.')
    .version(version)
    .option('-c, --config <file>', 'configuration file (default: config/application.yml)')
    .configureHelp({ showGlobalOptions: true })
    .showHelpAfterError('Add --help for usage.')
    .exitOverride();
  examples(program, 'demo', 'start --config application.yml', 'enqueue job.json', 'status');
  program.addHelpText('after', EXIT_CODES);

  let exitCode: number = EXIT.ok;
  const act: Act = (command, action) =>
    command.action(async () => {
      exitCode = await action(command.optsWithGlobals<Flags>(), command.args);
    });
  addServiceCommands(program, act);
  addJobCommands(program, act);
  addDeadCommands(
    program.command('dead').description('look at, replay or purge dead letters'),
    act,
  );
  addOutboxCommands(program.command('outbox').description('set up the PostgreSQL outbox'), act);
  try {
    await program.parseAsync(argv);
    return exitCode;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.usage;
    await tell(`error: ${errorMessage(error)}`);
    return exitCodeOf(error);
  }
}

type Act = (command: Command, action: (flags: Flags, args: string[]) => Promise<number>) => void;

function addServiceCommands(program: Command, act: Act): void {
  const start = program.command('start').description('run the workers, HTTP API and dashboard');
  examples(start, 'start', 'start --config /etc/queuepro/application.yml');
  act(start, async (flags) => (await import('./start.js')).start(flags));

  const demo = program.command('demo').description('watch one job succeed and one be given up');
  act(demo, async () => (await import('./demo.js')).demo());

  const check = program
    .command('check')
    .description('check the configuration and say what it means')
    .option('--connect', 'also try the broker; nothing is created on it')
    .option('--json', 'print JSON');
  examples(check, 'check --config production.yml', 'check --connect');
  act(check, async (flags) => (await import('./check.js')).check(flags));
}

function addJobCommands(program: Command, act: Act): void {
  const enqueue = brokerCommand(program, 'enqueue', 'check jobs, store them and print their ids');
  enqueue.argument('[file]', 'one job, a JSON array, or a job a line; - is standard input');
  examples(enqueue, 'enqueue job.json', 'enqueue --consumer orders < jobs.ndjson');
  act(enqueue, async (flags, [file]) => (await import('./enqueue.js')).enqueueFile(file, flags));

  const status = brokerCommand(program, 'status', 'count the jobs, and show how hosts are doing');
  examples(status, 'status', "status --json | jq '.consumers[].dead'");
  act(status, async (flags) => (await import('./status.js')).status(flags));
}

function addDeadCommands(dead: Command, act: Act): void {
  examples(dead, 'dead list --summary', 'dead replay --host partner.example');

  const list = withFilters(brokerCommand(dead, 'list', 'list dead letters, oldest first'))
    .option('--summary', 'count them by host and reason instead')
    .option('--limit <count>', 'show this many of each consumer (default: 50)', wholeNumber)
    .option('--offset <count>', 'pass over this many', wholeNumber);
  examples(list, 'dead list --summary', 'dead list --host partner.example --since 1h');
  act(list, async (flags) => (await import('./dead-view.js')).listDead(flags));

  const show = brokerCommand(dead, 'show', 'show one with its job and its tries');
  examples(show.argument('<id>', 'a job id'), 'dead show order-1042');
  act(show, async (flags, [id]) => (await import('./dead-view.js')).showDead(id!, flags));

  const addChange = (action: 'replay' | 'purge', description: string): Command => {
    const command = withFilters(brokerCommand(dead, action, description))
      .argument('[ids...]', 'job ids')
      .option('--all', 'every dead letter')
      .option('--dry-run', 'count them and change nothing');
    examples(command, `dead ${action} order-1042`, `dead ${action} --reason "HTTP 503" --dry-run`);
    act(command, async (flags, ids) =>
      (await import('./dead-change.js')).changeDead(action, ids, flags),
    );
    return command;
  };
  addChange('replay', 'run them again, with the same ids and fresh tries');
  addChange('purge', 'delete them for good').option('-y, --yes', 'do not ask first');
}

function addOutboxCommands(outbox: Command, act: Act): void {
  const schema = outbox.command('schema').description('print the SQL that creates the table');
  examples(schema, 'outbox schema | psql "$DATABASE_URL"');
  act(schema, async () => {
    const { OUTBOX_SCHEMA } = await import('../outbox/schema.js');
    await print(OUTBOX_SCHEMA.trimEnd());
    return EXIT.ok;
  });
}

function brokerCommand(parent: Command, name: string, description: string): Command {
  return parent
    .command(name)
    .description(description)
    .option('--consumer <name>', 'which consumer, if there are several')
    .option('--json', 'print JSON');
}

function withFilters(command: Command): Command {
  return command
    .option('--host <host>', 'only calls to this host or origin')
    .option('--stage <stage>', 'only call, callback, failure_callback or invalid')
    .option('--reason <text>', 'only if the reason contains this')
    .option('--since <time>', 'only from then on: 1h (ago), or 2030-01-31T09:00:00Z')
    .option('--until <time>', 'only up to then');
}

function examples(command: Command, ...lines: string[]): void {
  command.addHelpText('after', ['\nExamples:', ...lines].join('\n  queuepro '));
}

function wholeNumber(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('Expected a whole number.');
  return Number(text);
}
