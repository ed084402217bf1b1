import amqp from 'amqplib';
import { afterTest, consumerConfig, target } from '../support/app.js';
import { describeRabbitMq, rabbitMqUrl } from '../support/rabbitmq.js';
import { spawnService, writeConfig } from '../support/service-process.js';
import { answerJson } from '../support/target.js';
import { waitFor } from '../support/wait-for.js';

describeRabbitMq('the service, between a plain amqplib producer and consumer', () => {
  test('calls, retries, stores results, calls back, and nacks what it gives up', async () => {
    const block = consumerConfig({ x_delay: 200, timeout: '1s', routing_key: 'jobs' });
    const { api_queue: api, success_queue: success, exchange } = block;
    const connection = await amqp.connect(rabbitMqUrl());
    afterTest(() => connection.close());
    const channel = await connection.createConfirmChannel();
    // The producer's own dead-letter queue shows which deliveries were nacked.
    const { queue: nacked } = await channel.assertQueue('', { exclusive: true });
    await channel.assertQueue(api, { deadLetterExchange: '', deadLetterRoutingKey: nacked });
    const read = async (queue) => {
      const messages = [];
      await channel.consume(queue, (message) => messages.push(message), { noAck: true });
      return messages;
    };

    const failures = [
      (r) => answerJson(r, '{}', 500),
      (r) => r.end(),
      () => undefined,
      (r) => r.destroy(),
    ];
    const flaky = await target((response, _call, count) =>
      (failures[count - 1] ?? answerJson)(response),
    );
    const hooks = await target((response, _call, count) =>
      response.writeHead(count === 1 ? 503 : 200).end(),
    );
    const gone = await target();
    const service = spawnService(
      writeConfig({ broker: { url: rabbitMqUrl() }, 'test-consumer': block }),
    );
    afterTest(() => service.stop('SIGKILL'));
    await service.ready();
    const [results, dead, rejected] = [
      await read(success),
      await read(`${api}.dead`),
      await read(nacked),
    ];

    const job = {
      url: `${flaky.url}/members`,
      method: 'PUT',
      body: { plan: 'gold' },
      callback_data: { url: hooks.url, method: 'POST', body: { action: 'done' } },
    };
    const doomed = JSON.stringify({ url: gone.url });
    await gone.close();
    channel.publish(
      exchange,
      'jobs',
      Buffer.from(JSON.stringify({ ...job, authentication: 'svc:a:b:c' })),
      { persistent: true },
    );
    for (const text of [doomed, '{"url":']) channel.sendToQueue(api, Buffer.from(text));
    await channel.waitForConfirms();
    await waitFor(
      () =>
        hooks.calls.length === 2 &&
        results.length === 1 &&
        dead.length === 2 &&
        rejected.length === 2,
    );

    const authorization = `Basic ${btoa('svc:a:b:c')}`;
    expect(flaky.calls).toMatchObject(
      Array(5).fill({ method: 'PUT', body: '{"plan":"gold"}', headers: { authorization } }),
    );
    expect(JSON.parse(results[0].content)).toEqual({
      ...job,
      job_id: flaky.calls[0].headers['idempotency-key'],
      tries: 5,
      response: { status: 200, headers: expect.any(Object), body: { ok: true } },
    });
    expect(hooks.calls.map(({ body, headers }) => [body, headers.authorization])).toEqual(
      Array(2).fill(['{"action":"done"}', undefined]),
    );
    expect(
      dead.map(({ content, properties }) => [
        String(content),
        properties.headers['x-queuepro-stage'],
      ]),
    ).toEqual([
      ['{"url":', 'invalid'],
      [doomed, 'call'],
    ]);
    expect(dead[1].properties.headers['x-queuepro-reason']).toMatch(/after 5 tries.*refused/);
    expect(rejected[1].properties.headers).toMatchObject({ 'x-retries': 4, 'x-delay': 200 });

    expect(await service.stop()).toBe(0);
    const log = service.lines.map((line) => JSON.parse(line));
    expect(log.filter((line) => line.try)).toHaveLength(5 + 2 + 5);
    expect(log.filter(({ msg }) => msg.includes('transient'))).toHaveLength(1);
  });
});
