// Nest's own RabbitMQ transport with manual acks, and axios on kept-alive connections.
import { Agent } from 'node:http';
import { Controller, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { ClientRMQ, Ctx, EventPattern, Payload, Transport } from '@nestjs/microservices';
import axios from 'axios';
import { lastValueFrom } from 'rxjs';

const urls = [process.argv[2]];
const durable = { urls, persistent: true, queueOptions: { durable: true } };
const results = new ClientRMQ({ ...durable, queue: 'results' });
const http = axios.create({ httpAgent: new Agent({ keepAlive: true }), timeout: 30_000 });

function call({ url, method, body: data, authentication }) {
  const [username, password] = authentication?.split(':') ?? [];
  return http.request({ url, method, data, auth: username && { username, password } });
}

class CallsController {
  async handle(job, context) {
    const { status, headers, data: body } = await call(job);
    await lastValueFrom(results.emit('result', { ...job, response: { status, headers, body } }));
    await call(job.callback_data);
    context.getChannelRef().ack(context.getMessage());
  }
}
const { prototype } = CallsController;
Payload()(prototype, 'handle', 0);
Ctx()(prototype, 'handle', 1);
EventPattern('call')(prototype, 'handle', Object.getOwnPropertyDescriptor(prototype, 'handle'));
Controller()(CallsController);

class AppModule {}
Module({ controllers: [CallsController] })(AppModule);

await results.connect();
const app = await NestFactory.createMicroservice(AppModule, {
  transport: Transport.RMQ,
  options: { ...durable, queue: 'calls', noAck: false, prefetchCount: 256 },
});
await app.listen();
