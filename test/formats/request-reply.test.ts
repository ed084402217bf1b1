import { ClientRMQ } from '@nestjs/microservices';
import { lastValueFrom } from 'rxjs';
import { showJob } from '../../src/index.js';
import { afterTest, describeEachDriver, startApp, target } from '../support/app.js';
import { describeRabbitMq, rabbitMqUrl, uniqueName } from '../support/rabbitmq.js';
import { ask, BIG, failFirst } from './fixtures.js';

describeEachDriver('A job with replyTo', (driver) => {
  test('gets its result under the same correlationId, after retries', async () => {
    const [app, { url }] = [await startApp(driver), await target(failFirst(2))];
    const reply = await ask(app, { url, authentication: 'ann:s3cret' }, { correlationId: 'c-1' });
    expect(reply.properties.correlationId).toBe('c-1');
    expect(reply.json).toEqual((await app.results())[0]);
    expect(reply.json).toMatchObject({ tries: 3, response: { status: 200 } });
    expect(reply.text).not.toContain('s3cret');
  });

  test('gets an error when it is given up, invalid or too large', async () => {
    const app = await startApp(driver, { consumer: { max_tries: 2, max_job_size: '2KiB' } });
    const { url } = await target(failFirst(9));
    const errorOf = async (message) => (await ask(app, message)).json;
    const error = (tries, text) => ({
      job_id: expect.any(String),
      tries,
      error: expect.stringContaining(text),
    });
    expect(await errorOf({ url })).toEqual(error(2, 'HTTP 503'));
    expect(await errorOf('{"url": ')).toEqual(error(0, 'not valid JSON'));
    expect(await errorOf('null')).toEqual(error(0, 'must be an object'));
    const large = { url, body: 'x'.repeat(4096) };
    expect(await errorOf(large)).toEqual(error(0, 'max_job_size'));
    expect(await errorOf({ pattern: 'p', data: large, id: '1' })).toEqual({
      err: error(0, 'max_job_size'),
      isDisposed: true,
    });
  });

  test('succeeds once when its caller has gone', async () => {
    const [app, partner] = [await startApp(driver), await target()];
    await app.publish({ url: partner.url }, {}, { replyTo: uniqueName('gone') });
    await app.results();
    await ask(app, { url: partner.url });
    expect(partner.calls).toHaveLength(2);
    expect(await app.messagesIn(app.queues.dead)).toEqual([]);
  });
});

describe('Telling a job from an envelope', () => {
  test.each(['url', 'URL'])(
    'a job with a %s keeps fields that an envelope has too',
    async (key) => {
      const [app, partner] = [await startApp('embedded'), await target()];
      const inner = { url: `${partner.url}/inner` };
      const own = {
        pattern: 'p',
        data: inner,
        id: '7',
        message: inner,
        messageType: ['urn:message:A:B'],
      };
      const { json } = await ask(app, { [key]: `${partner.url}/outer`, ...own });
      expect(json).toMatchObject({ ...own, tries: 1 });
      expect(partner.calls.map(({ url }) => url)).toEqual(['/outer']);
    },
  );

  test('a job that lacks its url is invalid, whatever its own fields hold', async () => {
    const [app, { url, calls }] = [await startApp('embedded'), await target()];
    const { json } = await ask(app, {
      method: 'POST',
      pattern: 'p',
      data: { url },
      message: { url },
    });
    expect(json.error).toContain('url is required');
    expect(calls).toEqual([]);
  });

  test('digits survive a Nest packet, in and out', async () => {
    const app = await startApp('embedded');
    const { url, calls } = await target(failFirst(1, `{"m":${BIG}}`));
    const { text } = await ask(app, `{"pattern":"p","data":{"url":"${url}","body":{"n":${BIG}}}}`);
    expect(calls[1].body).toBe(`{"n":${BIG}}`);
    expect(text).toContain(`"body":{"m":${BIG}}`);
  });
});

describeRabbitMq("Nest's stock ClientRMQ", () => {
  function clientOf(queue) {
    const client = new ClientRMQ({ urls: [rabbitMqUrl()], queue, persistent: true });
    afterTest(() => client.close());
    return client;
  }

  test('emits to a queue that it declared before QueuePro started', async () => {
    const [queue, { url }] = [uniqueName('nest'), await target(failFirst(1))];
    await lastValueFrom(clientOf(queue).emit({ cmd: 'join' }, { url, order: 5 }));
    const app = await startApp('rabbitmq', { consumer: { api_queue: queue } });
    const [result] = await app.results();
    expect(result).toMatchObject({ url, order: 5, tries: 2 });
    expect(result).not.toHaveProperty('pattern');
  });

  test('sends to a queue that QueuePro declared, and gets the result after retries', async () => {
    const [app, { url }] = [await startApp('rabbitmq'), await target(failFirst(2))];
    const result = await lastValueFrom(clientOf(app.queues.api).send('join', { url }));
    expect(result).toMatchObject({ url, tries: 3, response: { body: { ok: true } } });
  });

  test('gets an error for a job that is given up, whose dead letter shows no secret', async () => {
    const app = await startApp('rabbitmq', { consumer: { max_tries: 2 } });
    const job = {
      url: (await target(failFirst(9))).url,
      authentication: 'ann:s3cret',
      job_id: 'j',
    };
    await expect(lastValueFrom(clientOf(app.queues.api).send('join', job))).rejects.toEqual({
      job_id: 'j',
      tries: 2,
      error: 'Gave up after 2 tries: HTTP 503',
    });
    const shown = showJob((await app.deadLetters())[0].body);
    expect(shown).toMatchObject({ pattern: 'join', data: { job_id: 'j' } });
    expect(JSON.stringify(shown)).not.toContain('s3cret');
  });
});
