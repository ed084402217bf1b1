// Reads and answers CloudEvents with toJob and toReply. Run: node examples/own-format/main.js
import { once } from 'node:events';
import { createServer } from 'node:http';
import { NestFactory } from '@nestjs/core';
import { BaseConsumer, Consumer, InvalidJobError, QueueProModule, QueueProServer } from 'queuepro';

const carrier = createServer((_request, response) => {
  response.writeHead(200, { 'content-type': 'application/json' }).end('{"tracking":"TRK-1"}');
});
await once(carrier.listen(0, '127.0.0.1'), 'listening');
const url = `http://127.0.0.1:${carrier.address().port}/shipments`;

class ShippingConsumer extends BaseConsumer {
  toJob({ json }) {
    const { type, id, subject } = json.value;
    if (type !== 'order.paid') throw new InvalidJobError('expected an order.paid event');
    // member() keeps the digits that JSON.parse would round.
    return { url, job_id: id, subject, body: json.member('data') };
  }

  toReply({ jobId, result, error }) {
    const event = { specversion: '1.0', source: '/shipping', id: jobId };
    if (!result) return { body: { ...event, type: 'order.not-shipped', data: { error } } };
    const data = result.member('response').member('body');
    return { body: { ...event, type: 'order.shipped', subject: result.member('subject'), data } };
  }
}
Consumer('shipping')(ShippingConsumer); // @Consumer('shipping') in TypeScript

const config = { broker: { url: 'embedded' }, 'shipping-consumer': { api_queue: 'orders' } };
const app = await NestFactory.createApplicationContext(
  {
    module: class App {},
    imports: [QueueProModule.forRoot({ config })],
    providers: [ShippingConsumer],
  },
  { logger: ['error'] },
);

// The other system's side.
const broker = app.get(QueueProServer).unwrap();
const replies = await broker.listen(async ({ body }) => {
  console.log(body.toString());
  await app.close();
  carrier.close();
});
const event = {
  specversion: '1.0',
  type: 'order.paid',
  source: '/shop',
  id: 'e-1',
  subject: 'order-17',
};
await broker.publish([
  {
    to: { queue: 'orders' },
    body: Buffer.from(JSON.stringify({ ...event, data: { parcels: 2 } })),
    headers: {},
    properties: { replyTo: replies.queue },
  },
]);
