import { describeEachDriver, startApp, target } from '../support/app.js';
import { describeRabbitMq } from '../support/rabbitmq.js';
import { answerJson } from '../support/target.js';
import { amqpChannel, ask, BIG, failFirst } from './fixtures.js';

const context = {
  correlationId: 'api-1',
  sessionId: 's-1',
  generalContext: [{ key: 'k', value: 'v' }],
};
const REQUEST = JSON.stringify({
  outboundAdapterCallContext: { ...context, consumerId: 'app-1' },
  bankId: { value: 'gh.29.uk' },
  authentication: 'a:b',
}).replace(/}$/, `,"amount":${BIG}}`);

async function start(driver, answer?, keys = {}) {
  const backEnd = await target(answer);
  const forwardTo = `${backEnd.url.replace('//', '//obp:s3cret@')}/cbs/{operation}`;
  const app = await startApp(driver, {
    consumer: { format: 'obp', forward_to: forwardTo, ...keys },
  });
  const call = (messageId, body = REQUEST, headers = {}) =>
    ask(app, body, { messageId, correlationId: 'amqp-1' }, headers);
  return { app, calls: backEnd.calls, call };
}

const failure = (errorCode, text) => ({
  errorCode,
  backendMessages: [
    { source: 'QueuePro', status: 'error', errorCode, text: expect.stringContaining(text) },
  ],
});

describeEachDriver('The Open Bank Project adapter', (driver) => {
  test('posts the body to its operation, and answers with the response after a retry', async () => {
    const { call, calls } = await start(driver, failFirst(1, `{"balance":${BIG}}`));
    const reply = await call('obp_get_bank');
    expect(calls[1]).toMatchObject({
      method: 'POST',
      url: '/cbs/obp_get_bank',
      body: REQUEST,
      headers: {
        authorization: `Basic ${btoa('obp:s3cret')}`,
        'idempotency-key': 'amqp-1',
        'obp-operation': 'obp_get_bank',
      },
    });
    expect(reply.properties.correlationId).toBe('amqp-1');
    expect(reply.json).toEqual({
      inboundAdapterCallContext: context,
      status: { errorCode: '', backendMessages: [] },
      data: { balance: Number(BIG) },
    });
    expect(reply.text).toContain(BIG);
  });

  test("answers a failure with the back end's status, and stores no credential", async () => {
    const { app, call, calls } = await start(driver, (response) => answerJson(response, '{}', 404));
    expect((await call('obp_get_bank')).json).toEqual({
      inboundAdapterCallContext: context,
      status: failure('404', 'HTTP 404'),
      data: null,
    });
    expect(calls).toHaveLength(3);
    const [dead] = await app.deadLetters();
    expect(dead.body.toString()).toBe(REQUEST);
    expect(JSON.stringify([dead.headers, app.lines])).not.toContain('s3cret');
  });
});

describe('An OBP request gets an error reply', () => {
  test('for an operation that could leave its place in the path', async () => {
    const { call, calls } = await start('embedded');
    for (const operation of [
      '..',
      '.',
      '../admin',
      'a/b',
      'a\\b',
      '%2e%2e',
      'a?b',
      'a#b',
      '$&',
      '',
      undefined,
    ]) {
      expect((await call(operation)).json.status).toEqual(failure('502', 'messageId'));
    }
    expect(calls).toEqual([]);
  });

  test('when it is not JSON', async () => {
    const { json } = await (await start('embedded')).call('obp_get_bank', '{"bankId');
    expect(json.status).toEqual(failure('502', 'not valid JSON'));
    expect(json.inboundAdapterCallContext).toEqual({ correlationId: '' });
  });

  test.each([
    ['closes the connection', (response) => response.destroy(), 'Gave up after 3 tries'],
    ['answers 200 with nothing', (response) => response.end(), 'empty body'],
    [
      'answers too much',
      (response) => answerJson(response, `"${'x'.repeat(4096)}"`),
      'max_response_size',
    ],
  ])('when the back end %s', async (_what, answer, text) => {
    const { call } = await start('embedded', answer, { max_response_size: '2KiB' });
    expect((await call('obp_get_bank')).json).toMatchObject({
      status: failure('502', text),
      data: null,
    });
  });

  test('and makes no call when it has been retried or set aside for over a minute', async () => {
    const { call, calls } = await start('embedded');
    const longAgo = new Date(Date.now() - 61_000);
    for (const headers of [
      { 'x-retries': 1, 'x-queuepro-history': JSON.stringify([{ try: 1, at: longAgo }]) },
      { 'x-queuepro-aside-since': longAgo.getTime() },
    ]) {
      const { json } = await call('obp_make_payment', REQUEST, headers);
      expect(json.status).toEqual(failure('502', 'its caller has gone'));
    }
    expect(calls).toEqual([]);
  });
});

describeRabbitMq("OBP's queue", () => {
  test('is created as OBP declares it', async () => {
    const { app } = await start('rabbitmq');
    const options = { durable: true, arguments: { 'x-message-ttl': 60_000 } };
    const declared = (await amqpChannel()).assertQueue(app.queues.api, options);
    await expect(declared).resolves.toMatchObject({ consumerCount: 1 });
  });
});
