import { connect } from 'amqplib';
import { afterTest } from '../support/app.js';
import { rabbitMqUrl } from '../support/rabbitmq.js';
import { answerJson } from '../support/target.js';
import { waitFor } from '../support/wait-for.js';

/** More digits than a double holds. */
export const BIG = '12345678901234567890.10';

export const failFirst = (failures, body?) => (response, _call, count) =>
  count <= failures ? answerJson(response, '{}', 503) : answerJson(response, body);

/** Publishes a message with a `replyTo`, and waits for what comes back. */
export async function ask(app, message, properties = {}, headers = {}) {
  const replies = [];
  const listener = await app.broker.listen((reply) => replies.push(reply));
  await app.publish(message, headers, { replyTo: listener.queue, ...properties });
  const reply = await waitFor(() => replies[0], { what: 'a reply' });
  await listener.close();
  return { ...reply, text: reply.body.toString(), json: JSON.parse(reply.body) };
}

/** A channel of the other system's own. */
export async function amqpChannel() {
  const connection = await connect(rabbitMqUrl());
  afterTest(() => connection.close());
  return connection.createConfirmChannel();
}
