// Answers OBP-API from an HTTP back end. Run: RABBITMQ_URL=amqp://localhost node examples/obp/main.js
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { NestFactory } from '@nestjs/core';
import { connect } from 'amqplib';
import { QueueProModule } from 'queuepro';

const bank = createServer(async (request, response) => {
  const { bankId } = await json(request);
  response.writeHead(200, { 'content-type': 'application/json' });
  response.end(JSON.stringify({ bankId, fullName: 'Example Bank' }));
});
await once(bank.listen(0, '127.0.0.1'), 'listening');

const url = process.env.RABBITMQ_URL ?? 'amqp://localhost';
const forward_to = `http://127.0.0.1:${bank.address().port}/{operation}`;
const config = { broker: { url }, 'bank-consumer': { format: 'obp', forward_to, consume: true } };
const app = await NestFactory.createApplicationContext(QueueProModule.forRoot({ config }), {
  logger: ['error'],
});

// OBP-API's side.
const connection = await connect(url);
const channel = await connection.createChannel();
await channel.assertQueue('obp_rpc_queue', { arguments: { 'x-message-ttl': 60_000 } });
const { queue: replyTo } = await channel.assertQueue('', { exclusive: true });
const request = {
  outboundAdapterCallContext: { correlationId: randomUUID() },
  bankId: { value: 'gh.29.uk' },
};
channel.sendToQueue('obp_rpc_queue', Buffer.from(JSON.stringify(request)), {
  messageId: 'obp_get_bank',
  correlationId: randomUUID(),
  replyTo,
});
const reply = await new Promise((resolve) => channel.consume(replyTo, resolve, { noAck: true }));
console.log(reply.content.toString());

await Promise.all([connection.close(), app.close()]);
bank.close();
