import { AsyncLocalStorage } from 'node:async_hooks';
import { NestFactory } from '@nestjs/core';
import { ClientsModule } from '@nestjs/microservices';
import { context, ROOT_CONTEXT, trace } from '@opentelemetry/api';
import { lastValueFrom } from 'rxjs';
import {
  InvalidJobError,
  JobGivenUpError,
  QueueProClient,
  ReplyTimeoutError,
  UnknownConsumerError,
} from '../../src/index.js';
import { afterTest, describeEachDriver, startApp, target } from '../support/app.js';
import { uniqueName } from '../support/rabbitmq.js';
import { answerJson } from '../support/target.js';
import { waitFor } from '../support/wait-for.js';

async function start(driver, answer?, consumer = {}) {
  const app = await startApp(driver, { consumer });
  const { url, calls } = await target(answer);
  return { app, client: app.nest.get(QueueProClient), url, calls };
}

describeEachDriver('QueueProClient', (driver) => {
  test('emit yields the id of a stored job, also to a late subscriber', async () => {
    const { app, client, url } = await start(driver);
    const emitted = client.emit('test', { url });
    const [result] = await app.results();
    expect(await lastValueFrom(emitted)).toBe(result.job_id);
  });

  test('send gives each of many callers its own result, after retries', async () => {
    const seen = new Set();
    const { client, url } = await start(driver, (response, { body }) => {
      answerJson(response, body, body.endsWith('0') && !seen.has(body) ? 503 : 200);
      seen.add(body);
    });
    const bodies = Array.from({ length: 50 }, (_, index) => index);
    const results = await Promise.all(
      bodies.map((body) => lastValueFrom(client.send('test', { url, body, error: 'my own' }))),
    );
    expect(results.map(({ response }) => response.body)).toEqual(bodies);
    expect(results[10].tries).toBe(2);
  });

  test('send errors when the job is given up', async () => {
    const { client, url } = await start(driver, (response) => answerJson(response, '{}', 500));
    const error = await lastValueFrom(
      client.send('test', { url, job_id: 'j', max_tries: 2 }),
    ).catch((e) => e);
    expect(error).toBeInstanceOf(JobGivenUpError);
    expect(error).toMatchObject({
      jobId: 'j',
      tries: 2,
      message: 'Gave up after 2 tries: HTTP 500',
    });
  });

  test('send times out, and the job goes on', async () => {
    const held = [];
    const { app, client, url } = await start(driver, (response) => held.push(response));
    const error = await lastValueFrom(client.send('test', { url }, { timeout: '20ms' })).catch(
      (e) => e,
    );
    expect(error).toBeInstanceOf(ReplyTimeoutError);
    answerJson(await waitFor(() => held[0]));
    expect((await app.results())[0].job_id).toBe(error.jobId);
  });

  test('on its own, gives default names to a consumer that has no block', async () => {
    const { app, url } = await start(driver);
    const names = [uniqueName('first'), uniqueName('later')];
    const client = new QueueProClient({ config: { broker: app.config.broker } });
    afterTest(() => client.close());
    await lastValueFrom(client.emit(names[0], { url }));
    client.emit(names[1], { url });
    await client.close();
    for (const name of names) {
      expect((await app.broker.stats(`${name}_api_requests_queue`)).ready).toBe(1);
    }
  });
});

describe('QueueProClient', () => {
  test('refuses a bad job, batch, consumer or timeout, and stores nothing', async () => {
    const { app, client, url } = await start('embedded', undefined, { consume: false });
    await expect(lastValueFrom(client.emit('test', {}))).rejects.toThrow(InvalidJobError);
    await expect(lastValueFrom(client.send('test', undefined))).rejects.toThrow(InvalidJobError);
    await expect(lastValueFrom(client.emit('tset', { url }))).rejects.toThrow(UnknownConsumerError);
    await expect(lastValueFrom(client.send('test', { url }, { timeout: 5 }))).rejects.toThrow(
      '"30s"',
    );
    await expect(lastValueFrom(client.emitAll('test', [{ url }, {}]))).rejects.toThrow(
      'jobs[1]: url is required',
    );
    expect(await app.messagesIn(app.queues.api)).toEqual([]);
  });

  test('refuses a job for a consumer of another format', async () => {
    const consumer = { format: 'obp', forward_to: 'http://127.0.0.1/{operation}', consume: false };
    const { client, url } = await start('embedded', undefined, consumer);
    await expect(lastValueFrom(client.emit('test', { url }))).rejects.toThrow('takes obp messages');
  });

  test('logs a failed emit that nobody subscribed to', async () => {
    const { app, client } = await start('embedded');
    client.emit('test', {});
    const line = await waitFor(() => app.lines.find(({ level }) => level === 'error'));
    expect(line.message).toBe('An emitted job was not stored: url is required');
  });

  test('emitAll yields the ids in order, and bytes keep their digits', async () => {
    const { app, client, url, calls } = await start('embedded');
    const bytes = Buffer.from(`{"url":"${url}","job_id":"b","body":12345678901234567890}`);
    const ids = await lastValueFrom(client.emitAll('test', [{ url, job_id: 'a' }, bytes]));
    expect(ids).toEqual(['a', 'b']);
    await app.results(2);
    expect(calls.map(({ body }) => body).sort()).toEqual(['', '12345678901234567890']);
  });

  test('is a customClass for ClientsModule, and fails waiting sends when the app closes', async () => {
    const { app, url, calls } = await start('embedded', (response, call) => {
      if (call.url !== '/hang') answerJson(response);
    });
    const options = { config: app.config };
    const producer = await NestFactory.createApplicationContext(
      ClientsModule.register([{ name: 'JOBS', customClass: QueueProClient, options }]),
      { logger: false },
    );
    afterTest(() => producer.close());
    const client = producer.get('JOBS');
    expect(await lastValueFrom(client.send('test', { url }))).toMatchObject({ tries: 1 });
    const waiting = lastValueFrom(client.send('test', { url: `${url}/hang` })).catch((e) => e);
    await waitFor(() => calls.length === 2);
    await producer.close();
    expect((await waiting).message).toContain('before QueuePro was closed');
  });

  test('puts the active span in the traceparent of a message', async () => {
    const storage = new AsyncLocalStorage();
    context.setGlobalContextManager({
      active: () => storage.getStore() ?? ROOT_CONTEXT,
      with: (active, run) => storage.run(active, run),
      disable() {},
    });
    afterTest(() => context.disable());
    const { app, client, url } = await start('embedded', undefined, { consume: false });
    const span = { traceId: 'ab'.repeat(16), spanId: 'cd'.repeat(8), traceFlags: 1 };
    const emit = () => lastValueFrom(client.emit('test', { url }));
    await context.with(trace.setSpanContext(ROOT_CONTEXT, span), emit);
    await emit();
    expect((await app.messagesIn(app.queues.api)).map(({ headers }) => headers)).toEqual([
      { traceparent: `00-${span.traceId}-${span.spanId}-01` },
      {},
    ]);
  });
});
