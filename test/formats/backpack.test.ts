import { describeEachDriver, startApp, target } from '../support/app.js';
import { describeRabbitMq, rabbitMqUrl, uniqueName } from '../support/rabbitmq.js';
import { answerJson } from '../support/target.js';
import { waitFor } from '../support/wait-for.js';
import { BIG, failFirst } from './fixtures.js';
import { runExample } from './run-example.js';

const GATEWAY_QUEUE = 'gateway-ingest-processed-raw';
const ARTIFACT = '{"id":"left-pad","processor":"npm","filter":"","config":{},"root":true}';

const envelope = (message) =>
  `{"messageType":["urn:message:Core.Kernel.Messages:ArtifactProcessRequest"],"message":${message}}`;

async function start(driver, answer?) {
  const processor = await target(answer);
  const app = await startApp(driver, {
    consumer: {
      format: 'backpack',
      forward_to: processor.url,
      max_tries: 2,
      max_response_size: '2KiB',
    },
  });
  const replies = async () =>
    (await app.messagesIn(GATEWAY_QUEUE)).filter(({ body }) => body.includes(ctx));
  const ctx = `{"id":"${uniqueName()}","n":${BIG}}`;
  const send = (message = `{"artifact":${ARTIFACT},"ctx":${ctx}}`) =>
    app.broker.publish([
      {
        to: { exchange: app.queues.api, routingKey: '' },
        body: Buffer.from(envelope(message)),
        headers: {},
        properties: { contentType: 'application/vnd.masstransit+json' },
      },
    ]);
  return { app, calls: processor.calls, ctx, send, replies };
}

describeEachDriver('The Backpack processor', (driver) => {
  test('posts the artifact, and keeps the answer with its ctx for a gateway that is down', async () => {
    const filled = '{"id":"left-pad","versions":{"1.3.0":{}}}';
    const { calls, ctx, send, replies } = await start(driver, failFirst(1, filled));
    await send();
    const reply = await waitFor(async () => (await replies())[0]);
    expect(calls.map(({ body }) => body)).toEqual([ARTIFACT, ARTIFACT]);
    expect(reply.body.toString()).toBe(`{"context":${ctx},"artifact":${filled}}`);
    expect(reply.properties.contentType).toBe('application/json');
  });

  test("an artifact's own authentication member is data, and comes back unchanged", async () => {
    const artifact = '{"id":"oauth2_client","config":{"authentication":"oauth2_client"}}';
    const { ctx, send, replies } = await start(driver, (response, { body }) =>
      answerJson(response, body),
    );
    await send(`{"artifact":${artifact},"ctx":${ctx}}`);
    const reply = await waitFor(async () => (await replies())[0]);
    expect(reply.body.toString()).toBe(`{"context":${ctx},"artifact":${artifact}}`);
  });
});

describe('A Backpack request is a dead letter, and the gateway hears nothing', () => {
  test.each([
    ['fails', failFirst(9), 'HTTP 503'],
    ['answers with text', (response) => response.end('done'), 'must be an artifact'],
    [
      'answers too much',
      (response) => answerJson(response, `{"a":"${'x'.repeat(4096)}"}`),
      'max_response_size',
    ],
  ])('when the processor %s', async (_what, answer, reason) => {
    const { app, send, replies } = await start('embedded', answer);
    await send();
    expect((await app.deadLetters())[0].headers['x-queuepro-reason']).toContain(reason);
    expect(await replies()).toEqual([]);
  });

  test('when it has no ctx', async () => {
    const { app, send, calls } = await start('embedded');
    await send(`{"artifact":${ARTIFACT}}`);
    expect((await app.deadLetters())[0].headers['x-queuepro-reason']).toContain('message.ctx');
    expect(calls).toEqual([]);
  });
});

test('a Backpack consumer does not start if its exchange has the name that Backpack sends to', async () => {
  const names = { api_queue: 'processor-npm', exchange: 'processor-npm' };
  const consumer = { format: 'backpack', forward_to: (await target()).url, ...names };
  await expect(startApp('embedded', { consumer })).rejects.toThrow('give exchange another name');
});

// Here and not with the other examples, since it shares the gateway's queue with the tests above.
describeRabbitMq('The backpack example', () => {
  test('prints what the gateway gets', async () => {
    const { artifact } = await runExample('backpack', { RABBITMQ_URL: rabbitMqUrl() });
    expect(artifact).toMatchObject({ id: 'left-pad', versions: { '1.3.0': {} } });
  });
});
