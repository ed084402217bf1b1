import type { ClientBase } from 'pg';
import { type Broker, BrokerUnavailableError, type Outgoing } from '../broker/broker.js';
import { errorMessage } from '../error-message.js';
import { JsonDocument } from '../job/json-document.js';
import type { Destination } from './destinations.js';
import { type BadRow, claim, remove, type Row, setAside } from './rows.js';

export interface BatchOutcome {
  readonly claimed: number;
  readonly bad: readonly BadRow[];
  /** Why some rows are left in the table to be sent again. */
  readonly outage: BrokerUnavailableError | undefined;
}

/** Sends one batch inside the client's transaction, and deletes the rows that were confirmed. */
export async function sendBatch(
  client: ClientBase,
  broker: Broker,
  destination: Destination,
): Promise<BatchOutcome> {
  const confirmed: string[] = [];
  const bad: BadRow[] = [];
  let outage: BrokerUnavailableError | undefined;

  // Each row is published by itself, so that one failure neither hides its row nor repeats others.
  const send = async (row: Row): Promise<void> => {
    let fault = 'invalid';
    try {
      const message = messageOf(row, destination);
      fault = 'refused';
      await broker.publish([message]);
      confirmed.push(row.id);
    } catch (error) {
      if (error instanceof BrokerUnavailableError) outage = error;
      else bad.push({ id: row.id, error: `${fault}: ${errorMessage(error)}` });
    }
  };

  const rows = await claim(client, destination.name, destination.maxBytes);
  await Promise.all(rows.map(send));
  await remove(client, confirmed);
  await setAside(client, bad);
  return { claimed: rows.length, bad, outage };
}

function messageOf({ id, bytes, payload }: Row, destination: Destination): Outgoing {
  if (payload === null) {
    const { name, maxBytes } = destination;
    throw new Error(`the payload is ${bytes} bytes, over the ${maxBytes} that ${name} takes`);
  }
  return destination.toMessage(id, JsonDocument.parse(Buffer.from(payload)));
}
