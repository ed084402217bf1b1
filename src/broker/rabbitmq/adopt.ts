import { randomUUID } from 'node:crypto';
import { errorMessage } from '../../error-message.js';
import type { RabbitMqOptions } from '../options.js';
import { ACCESS_REFUSED, PRECONDITION_FAILED, replyCode } from './failures.js';
import { Link } from './link.js';
import { SpareChannel } from './spare-channel.js';
import { ignore } from './timing.js';

export const PLUGIN_EXCHANGE = 'x-delayed-message';

/** RabbitMQ 4 drops a message after 20 deliveries by default, and looking at it counts as one. */
export const QUORUM_ARGUMENTS = { 'x-queue-type': 'quorum', 'x-delivery-limit': 2 ** 31 - 1 };

const SCRATCH_EXPIRY_MS = 60_000;

type Arguments = Record<string, unknown>;

/** Creates the queue, or accepts the one that exists whatever its arguments. */
export async function adoptQueue(
  spare: SpareChannel,
  name: string,
  args: Arguments,
): Promise<void> {
  const find = (): Promise<unknown> => spare.run((channel) => channel.checkQueue(name));
  const isQuorum = args['x-queue-type'] === 'quorum';
  if (isQuorum && (await find().catch(ignore))) return;
  await createOrFind(
    () => spare.run((channel) => channel.assertQueue(name, { arguments: args })),
    find,
  );
  if (isQuorum) await secureNewQuorumQueue(spare, name);
}

/**
 * RabbitMQ confirms messages to a new quorum queue up to a second before it writes the queue's name
 * to disk. Killed meanwhile, it loses them and leaves the queue without a leader for good. It
 * writes the name at once when another quorum queue is created.
 */
async function secureNewQuorumQueue(spare: SpareChannel, name: string): Promise<void> {
  const scratch = `${name}.${randomUUID().slice(0, 8)}`;
  const args = { 'x-queue-type': 'quorum', 'x-expires': SCRATCH_EXPIRY_MS };
  await spare
    .run(async (channel) => {
      await channel.assertQueue(scratch, { arguments: args });
      await channel.deleteQueue(scratch);
    })
    // The queue itself works, even for a user who may not create others.
    .catch(ignore);
}

/** Creates the exchange, or accepts the one that exists. Resolves to the type that it has. */
export async function adoptExchange(
  spare: SpareChannel,
  name: string,
  type: string,
  args: Arguments = {},
): Promise<string> {
  const refusal = await createOrFind(
    () => spare.run((channel) => channel.assertExchange(name, type, { arguments: args })),
    () => spare.run((channel) => channel.checkExchange(name)),
  );
  // AMQP cannot ask for an exchange's type, but the refusal of another type names it.
  return /inequivalent arg 'type'.* current is '+([\w-]+)'/.exec(refusal ?? '')?.[1] ?? type;
}

/** On a connection of its own, since a broker without the plugin closes the one that asks. */
export async function adoptPluginExchange(
  options: RabbitMqOptions,
  name: string,
  closed: AbortSignal,
): Promise<string> {
  closed.throwIfAborted();
  const link = new Link(options, 'plugin check');
  const close = (): void => void link.close();
  closed.addEventListener('abort', close);
  let missing = false;
  link.on('problem', () => (missing ||= lacksPlugin(link.problem)));
  try {
    const spare = new SpareChannel(() => link);
    return await adoptExchange(spare, name, PLUGIN_EXCHANGE, { 'x-delayed-type': 'topic' });
  } catch (cause) {
    if (!missing && !lacksPlugin(errorMessage(cause))) throw cause;
    throw new Error(
      'delay_mode is "plugin", but RabbitMQ lacks the plugin rabbitmq_delayed_message_exchange. ' +
        'Enable it, or use delay_mode: queues',
      { cause },
    );
  } finally {
    closed.removeEventListener('abort', close);
    await link.close();
  }
}

function lacksPlugin(refusal = ''): boolean {
  return /(unknown|invalid) exchange type/.test(refusal);
}

/** Resolves to the broker's refusal, if the thing was found instead of created. */
async function createOrFind(
  create: () => Promise<unknown>,
  find: () => Promise<unknown>,
): Promise<string | undefined> {
  try {
    await create();
    return undefined;
  } catch (refusal) {
    const code = replyCode(refusal);
    if (code !== PRECONDITION_FAILED && code !== ACCESS_REFUSED) throw refusal;
    await find().catch(() => {
      throw refusal;
    });
    return errorMessage(refusal);
  }
}
