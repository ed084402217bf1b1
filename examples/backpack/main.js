// A Backpack processor over HTTP. Run: RABBITMQ_URL=amqp://localhost node examples/backpack/main.js
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { NestFactory } from '@nestjs/core';
import { connect } from 'amqplib';
import { QueueProModule } from 'queuepro';

const processor = createServer(async (request, response) => {
  const artifact = await json(request);
  const versions = { '1.3.0': { version: '1.3.0', files: {} } };
  response.writeHead(200, { 'content-type': 'application/json' });
  response.end(JSON.stringify({ ...artifact, versions, dependencies: [] }));
});
await once(processor.listen(0, '127.0.0.1'), 'listening');

const url = process.env.RABBITMQ_URL ?? 'amqp://localhost';
const forward_to = `http://127.0.0.1:${processor.address().port}/process`;
const config = {
  broker: { url },
  'demo-consumer': { format: 'backpack', forward_to, consume: true },
};
const app = await NestFactory.createApplicationContext(QueueProModule.forRoot({ config }), {
  logger: ['error'],
});

// The gateway's side.
const connection = await connect(url);
const channel = await connection.createChannel();
await channel.assertQueue('processor-demo');
const { queue: ingest } = await channel.assertQueue('gateway-ingest-processed-raw');
const ctx = randomUUID();
const request = {
  messageType: ['urn:message:Core.Kernel.Messages:ArtifactProcessRequest'],
  message: { ctx, artifact: { id: 'left-pad', processor: 'demo', filter: '', config: {} } },
};
channel.sendToQueue('processor-demo', Buffer.from(JSON.stringify(request)), { persistent: true });
const reply = await new Promise((resolve) =>
  channel.consume(ingest, (message) => message.content.includes(ctx) && resolve(message)),
);
channel.ack(reply);
console.log(reply.content.toString());

await channel.close();
await Promise.all([connection.close(), app.close()]);
processor.close();
