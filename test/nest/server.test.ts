import { Controller } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { Ctx, EventPattern, Payload } from '@nestjs/microservices';
import { lastValueFrom } from 'rxjs';
import {
  BaseConsumer,
  Consumer,
  QueueProClient,
  QueueProModule,
  QueueProServer,
} from '../../src/index.js';
import { afterTest, describeEachDriver, target } from '../support/app.js';
import { waitFor } from '../support/wait-for.js';
import { configOf, createHost, hostModule, QUIET, statsOf } from './host.js';

@Consumer('main')
class MainConsumer extends BaseConsumer {}

function resultsController(handle) {
  @Controller()
  class ResultsController {
    @EventPattern('main.results')
    onResult(@Payload() result, @Ctx() context) {
      return handle(result, context);
    }
  }
  return ResultsController;
}

async function startMicroservice(config, parts?) {
  const strategy = new QueueProServer({ config });
  const app = await NestFactory.createMicroservice(hostModule(parts), { ...QUIET, strategy });
  const client = new QueueProClient({ config });
  afterTest(() => Promise.all([app.close(), client.close()]));
  await client.connect();
  const stats = (name, queue?) => statsOf(client.unwrap(), config, name, queue);
  return { app, client, stats };
}

describeEachDriver('QueueProServer', (driver) => {
  test('on its own, runs every configured consumer but one with consume: false', async () => {
    const config = configOf(driver, { main: {}, other: {}, idle: { consume: false } });
    const [{ app, client, stats }, { url }] = [await startMicroservice(config), await target()];
    await app.listen();
    await lastValueFrom(client.emit('idle', { url }));
    for (const name of ['main', 'other']) {
      expect(await lastValueFrom(client.send(name, { url }))).toMatchObject({ tries: 1 });
    }
    expect(await stats('idle')).toEqual({ ready: 1, consumers: 0 });
    expect(app.unwrap().description).toBe(client.unwrap().description);
    await app.close();
    await waitFor(async () => (await stats('main')).consumers === 0);
  });

  test('gives a result to its handler again if that throws, and waits for it on closing', async () => {
    const heard = [];
    let finish;
    const controller = resultsController((result, context) => {
      heard.push([result.job_id, context.getPattern()]);
      if (heard.length === 1) throw new Error('the database is down');
      return new Promise((resolve) => (finish = resolve));
    });
    const config = configOf(driver, { main: {} });
    const { app, client, stats } = await startMicroservice(config, { controllers: [controller] });
    await app.listen();
    const id = await lastValueFrom(client.emit('main', { url: (await target()).url }));
    await waitFor(() => finish);
    const closed = app.close();
    setImmediate(finish);
    await closed;
    expect(heard).toEqual(Array(2).fill([id, 'main.results']));
    expect((await stats('main', 'success')).ready).toBe(0);
  });

  test('leaves a result in its queue if its handler never finishes', async () => {
    let started = false;
    const controller = resultsController(() => new Promise(() => (started = true)));
    const config = { ...configOf(driver, { main: {} }), shutdown_timeout: '100ms' };
    const { app, client, stats } = await startMicroservice(config, { controllers: [controller] });
    await app.listen();
    client.emit('main', { url: (await target()).url });
    await waitFor(() => started);
    await app.close();
    await waitFor(async () => (await stats('main', 'success')).ready === 1);
  });
});

describe('QueueProServer', () => {
  test('from QueueProModule, feeds handlers and listeners, which cannot harm a job', async () => {
    const [results, tries] = [[], []];
    const config = configOf('embedded', { main: {}, idle: {} });
    const app = await createHost({
      imports: [QueueProModule.forRoot({ config })],
      providers: [MainConsumer],
      controllers: [resultsController((result) => results.push(result))],
    });
    const server = app.get(QueueProServer);
    const microservice = app.connectMicroservice({ strategy: server });
    microservice.on('try', () => {
      throw new Error('a broken listener');
    });
    microservice.on('try', () => Promise.reject(new Error('another')));
    microservice.on('try', ({ outcome }) => tries.push(outcome));
    await app.startAllMicroservices();
    await app.init();

    const { url, calls } = await target();
    await lastValueFrom(app.get(QueueProClient).emit('main', { url }));
    await waitFor(() => results.length === 1);
    expect([calls.length, tries]).toEqual([1, ['success']]);
    expect((await statsOf(server.unwrap(), config, 'main')).consumers).toBe(1);
    expect((await statsOf(server.unwrap(), config, 'idle')).consumers).toBe(0);
  });

  test('built beside QueueProModule, runs only what the module does not, and hears both', async () => {
    const config = configOf('embedded', { main: {}, told: { consume: true }, other: {} });
    const parts = { imports: [QueueProModule.forRoot({ config })], providers: [MainConsumer] };
    const [{ app, client, stats }, { url }] = [
      await startMicroservice(config, parts),
      await target(),
    ];
    const heard = [];
    app.on('try', ({ consumer }) => heard.push(consumer));
    await app.listen();
    for (const name of ['main', 'told', 'other']) {
      await lastValueFrom(client.send(name, { url }));
      expect((await stats(name)).consumers).toBe(1);
    }
    expect(heard).toEqual(['main', 'told', 'other']);
  });

  test('fails to listen rather than run the stock consumer in place of a subclass', async () => {
    const config = configOf('embedded', { main: {} });
    const { app, stats } = await startMicroservice(config, { providers: [MainConsumer] });
    await expect(app.listen()).rejects.toThrow(/MainConsumer would not run.*QueueProModule/);
    expect((await stats('main')).consumers).toBe(0);
  });

  test("lets a result handler finish before the app's providers are destroyed", async () => {
    const order = [];
    let finish;
    const controller = resultsController(async () => {
      await new Promise((resolve) => (finish = resolve));
      order.push('handled');
    });
    const app = await createHost({
      imports: [QueueProModule.forRoot({ config: configOf('embedded', { main: {} }) })],
      providers: [
        MainConsumer,
        { provide: 'DATABASE', useValue: { onModuleDestroy: () => order.push('destroyed') } },
      ],
      controllers: [controller],
    });
    app.connectMicroservice({ strategy: app.get(QueueProServer) });
    await app.startAllMicroservices();
    await app.init();
    app.get(QueueProClient).emit('main', { url: (await target()).url });
    await waitFor(() => finish);
    const closed = app.close();
    setImmediate(finish);
    await closed;
    expect(order).toEqual(['handled', 'destroyed']);
  });

  test('fails to listen if a handler could never hear anything', async () => {
    const config = configOf('embedded', { main: { success_retention: 'none' } });
    const { app } = await startMicroservice(config, { controllers: [resultsController(() => {})] });
    await expect(app.listen()).rejects.toThrow('main-consumer has success_retention: none');
  });
});
