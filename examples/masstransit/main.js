// Answers a MassTransit request. Run: RABBITMQ_URL=amqp://localhost node examples/masstransit/main.js
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { NestFactory } from '@nestjs/core';
import { connect } from 'amqplib';
import { QueueProModule } from 'queuepro';

const partner = createServer((_request, response) => {
  response.writeHead(200, { 'content-type': 'application/json' }).end('{"price":42}');
});
await once(partner.listen(0, '127.0.0.1'), 'listening');

const url = process.env.RABBITMQ_URL ?? 'amqp://localhost';
const config = { broker: { url }, 'quotes-consumer': { api_queue: 'quotes', consume: true } };
const app = await NestFactory.createApplicationContext(QueueProModule.forRoot({ config }), {
  logger: ['error'],
});

// The side of a request client for "queue:quotes". Each endpoint is a queue behind an exchange.
const connection = await connect(url);
const channel = await connection.createChannel();
async function endpoint(name, options) {
  await channel.assertExchange(name, 'fanout', options);
  await channel.assertQueue(name, options);
  await channel.bindQueue(name, name, '');
}
const bus = `shop_bus_${randomUUID()}`;
await endpoint('quotes', { durable: true });
await endpoint(bus, { durable: false, autoDelete: true, exclusive: true });

const request = {
  messageId: randomUUID(),
  requestId: randomUUID(),
  responseAddress: `rabbitmq://localhost/${bus}?temporary=true`,
  messageType: ['urn:message:Shop:GetQuote'],
  message: { url: `http://127.0.0.1:${partner.address().port}/quotes`, body: { plan: 'gold' } },
  headers: { 'MT-Request-AcceptType': ['urn:message:Shop:Quote'] },
};
channel.publish('quotes', '', Buffer.from(JSON.stringify(request)), {
  contentType: 'application/vnd.masstransit+json',
  persistent: true,
});
const reply = await new Promise((resolve) => channel.consume(bus, resolve, { noAck: true }));
console.log(reply.content.toString());

await Promise.all([connection.close(), app.close()]);
partner.close();
