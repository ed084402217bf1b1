import { randomUUID } from 'node:crypto';
import { startApp, target } from '../support/app.js';
import { describeRabbitMq, uniqueName } from '../support/rabbitmq.js';
import { waitFor } from '../support/wait-for.js';
import { amqpChannel, BIG, failFirst } from './fixtures.js';

const contentType = 'application/vnd.masstransit+json';

const envelope = (message, members = {}) => ({
  messageId: randomUUID(),
  requestId: null,
  correlationId: null,
  conversationId: randomUUID(),
  responseAddress: null,
  faultAddress: null,
  messageType: ['urn:message:Shop.Contracts:CallPartner'],
  message,
  headers: {},
  ...members,
});

const request = (message, members) =>
  envelope(message, {
    requestId: randomUUID(),
    headers: {
      'MT-Request-AcceptType': ['urn:message:Shop.Contracts:Called', 'urn:message:Shop:No'],
    },
    ...members,
  });

describeRabbitMq('A MassTransit envelope', () => {
  async function start(answer?) {
    const app = await startApp('rabbitmq', { consumer: { max_tries: 2 } });
    const channel = await amqpChannel();
    await channel.checkExchange(app.queues.api);
    await channel.assertExchange(app.queues.api, 'fanout', { durable: true });
    const hear = async (queue) => {
      const heard = [];
      await channel.consume(queue, (message) => heard.push(message), { noAck: true });
      return async () => {
        const { content, properties } = await waitFor(() => heard.shift(), { what: 'a reply' });
        return { properties, text: content.toString(), json: JSON.parse(content) };
      };
    };
    return {
      app,
      partner: await target(answer),
      hear,
      send(message, options = {}) {
        const body = Buffer.from(JSON.stringify(message).replace('"BIG"', BIG));
        channel.publish(app.queues.api, '', body, { contentType, persistent: true, ...options });
      },
      /** A bus's temporary endpoint: a queue behind an exchange. */
      async endpoint() {
        const name = uniqueName('host_bus');
        await channel.assertExchange(name, 'fanout', { durable: false, autoDelete: true });
        const { queue } = await channel.assertQueue('', { exclusive: true });
        await channel.bindQueue(queue, name, '');
        return {
          address: `rabbitmq://localhost/shop/${name}?temporary=true`,
          next: await hear(queue),
        };
      },
    };
  }

  test('runs its message, sent through the exchange named after the queue', async () => {
    const { app, partner, send } = await start();
    const callbackData = { url: `${partner.url}/done`, body: { done: true } };
    send(envelope({ url: partner.url, body: { n: 'BIG' }, jobId: 'j-1', callbackData }));
    expect((await app.results())[0]).toMatchObject({ url: partner.url, job_id: 'j-1' });
    await waitFor(() => partner.calls.length === 2);
    expect(partner.calls.map(({ body }) => body)).toEqual([`{"n":${BIG}}`, '{"done":true}']);
  });

  test('gets a response of the type that its request client waits for', async () => {
    const { partner, send, endpoint } = await start(failFirst(1, `{"m":${BIG}}`));
    const bus = await endpoint();
    const sent = request({ url: partner.url }, { responseAddress: bus.address });
    send(sent);
    const { json, text, properties } = await bus.next();
    expect(properties).toMatchObject({ contentType, messageId: json.messageId });
    expect(json).toMatchObject({
      requestId: sent.requestId,
      conversationId: sent.conversationId,
      initiatorId: sent.messageId,
      messageType: ['urn:message:Shop.Contracts:Called', 'urn:message:QueuePro:JobResult'],
      message: { tries: 2 },
    });
    expect(text).toContain(BIG);
  });

  test('gets its response by direct reply-to', async () => {
    const { partner, send, hear } = await start(failFirst(1));
    const replyTo = 'amq.rabbitmq.reply-to';
    const next = await hear(replyTo);
    const sent = request(
      { url: partner.url },
      { responseAddress: `rabbitmq://localhost/${replyTo}` },
    );
    send(sent, { replyTo });
    expect((await next()).json.requestId).toBe(sent.requestId);
  });

  test('gets a fault without secrets, at faultAddress or else responseAddress', async () => {
    const { partner, send, endpoint } = await start(failFirst(9));
    const [bus, faults] = [await endpoint(), await endpoint()];
    const job = { url: `${partner.url}/?key=s3cret`, authentication: 'ann:s3cret' };
    const sent = request(job, { responseAddress: bus.address, faultAddress: faults.address });
    send(sent);
    const { json, text } = await faults.next();
    expect(json).toMatchObject({
      requestId: sent.requestId,
      messageType: [
        'urn:message:MassTransit:Fault[[Shop.Contracts:CallPartner]]',
        'urn:message:MassTransit:Fault',
      ],
      message: {
        faultedMessageId: sent.messageId,
        exceptions: [{ message: 'Gave up after 2 tries: HTTP 503' }],
      },
    });
    expect(text).not.toContain('s3cret');

    send(request(null, { responseAddress: bus.address }));
    expect((await bus.next()).json.message.exceptions[0].message).toContain('Invalid job');
  });

  test('succeeds once when its response address is gone or is nonsense', async () => {
    const { app, partner, send } = await start();
    const addresses = ['rabbitmq://localhost/gone', 'rabbitmq://localhost/', 'no address', 7];
    for (const responseAddress of addresses)
      send(request({ url: partner.url }, { responseAddress }));
    await app.results(4);
    await app.nest.close();
    expect(partner.calls).toHaveLength(4);
    expect(app.lines.filter(({ level }) => level === 'warn' || level === 'error')).toEqual([]);
  });
});
