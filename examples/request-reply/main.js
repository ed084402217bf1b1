// Awaits a job's result through a failed try. Run: node examples/request-reply/main.js
import { once } from 'node:events';
import { createServer } from 'node:http';
import { NestFactory } from '@nestjs/core';
import { QueueProClient, QueueProModule } from 'queuepro';
import { lastValueFrom } from 'rxjs';

let calls = 0;
const partner = createServer((_request, response) => {
  response.writeHead(++calls === 1 ? 503 : 200, { 'content-type': 'application/json' });
  response.end('{"price":42}');
});
await once(partner.listen(0, '127.0.0.1'), 'listening');

const config = {
  broker: { url: 'embedded' },
  'quotes-consumer': { consume: true, x_delay: '200ms' },
};
const app = await NestFactory.createApplicationContext(QueueProModule.forRoot({ config }), {
  logger: ['error'],
});

const job = { url: `http://127.0.0.1:${partner.address().port}/quotes`, body: { plan: 'gold' } };
const result = await lastValueFrom(app.get(QueueProClient).send('quotes', job, { timeout: '30s' }));
console.log(JSON.stringify(result, null, 2));

await app.close();
partner.close();
