import { jest } from '@jest/globals';
import { topicMessage } from '../../src/topics/message.js';
import { describeEachDriver, startApp, target } from '../support/app.js';
import { uniqueName } from '../support/rabbitmq.js';
import { waitFor } from '../support/wait-for.js';
import { openSocket, subscriber } from './socket.js';

async function start(driver, topics = [uniqueName('chat')]) {
  return { topic: topics[0], ...(await startApp(driver, { serve: true, config: { topics } })) };
}

describeEachDriver('topics', (driver) => {
  test('everyone hears a message, digits intact, except a sender with no_local', async () => {
    const { url, topic } = await start(driver);
    const [quiet, other] = [
      await subscriber(url, topic, { no_local: true }),
      await subscriber(url, topic),
    ];
    const data = '{"n":12345678901234567890,"2":1.10,"é":"😀"}';
    quiet.send(`{"type":"publish","topic":"${topic}","data":${data}}`);
    await other.heard(1);
    expect(other.texts[1]).toBe(`{"type":"message","topic":"${topic}","data":${data}}`);
    other.send({ type: 'publish', topic, data: null });
    expect((await other.heard(2))[1]).toBeNull();
    expect(await quiet.heard(1)).toEqual([null]);
  });

  test('a burst arrives whole and in order, even if its sender closes at once', async () => {
    const { url, topic } = await start(driver);
    const [reader, writer] = [await subscriber(url, topic), await openSocket(url)];
    const numbers = Array.from({ length: 2000 }, (_, index) => index);
    for (const data of numbers) writer.send({ type: 'publish', topic, data });
    writer.socket.close();
    expect(await reader.heard(numbers.length)).toEqual(numbers);
  });

  test('what is not JSON arrives as text', async () => {
    const { url, topic, broker } = await start(driver);
    const reader = await subscriber(url, topic);
    const raw = (text, properties = {}) => ({
      ...topicMessage(topic, Buffer.from(text)),
      properties,
    });
    const breakout = '1,"type":"error"';
    await broker.publish([
      raw(breakout),
      raw(''),
      raw('7'),
      raw('7', { contentType: 'text/plain' }),
    ]);
    expect(await reader.heard(4)).toEqual([breakout, '', 7, '7']);
  });

  test('watching results leaves them in the success queue, and is read-only', async () => {
    const [app, partner] = [await start(driver), await target()];
    const watcher = await subscriber(app.url, 'test.results');
    await app.publish({ url: partner.url, job_id: 'one', authentication: 'user:secret' });
    expect(await watcher.heard(1)).toEqual(await app.results(1));
    expect(watcher.texts[1]).not.toContain('secret');
    expect(await watcher.ask({ type: 'publish', topic: 'test.results', data: {} })).toEqual({
      type: 'error',
      message: 'test.results is read-only',
    });
  });
});

describe('a connection', () => {
  test("gives a frame's id back with every digit", async () => {
    const { url, topic } = await start('embedded');
    const client = await subscriber(url, topic);
    await client.ask('{"type":"ping","id":9007199254740993}');
    expect(client.texts.at(-1)).toBe('{"type":"pong","id":9007199254740993}');
  });

  test('shares one listener with the others, which closes after the last', async () => {
    const { url, topic, broker } = await start('embedded');
    const listen = jest.spyOn(broker, 'listen');
    const [first, second] = await Promise.all([subscriber(url, topic), subscriber(url, topic)]);
    const close = jest.spyOn(await listen.mock.results[0].value, 'close');
    first.send({ type: 'unsubscribe', topic });
    second.send({ type: 'subscribe', topic });
    await first.ask({ type: 'publish', topic, data: 1, id: 'a' });
    await second.heard(1);
    await Promise.all([first, second].map((client) => client.ask({ type: 'ping' })));
    expect(first.frames.slice(1)).toEqual([{ type: 'published', id: 'a' }, { type: 'pong' }]);
    expect(second.data()).toEqual([1]);
    expect([listen.mock.calls.length, close.mock.calls.length]).toEqual([1, 0]);
    second.socket.terminate();
    await waitFor(() => close.mock.calls.length === 1);
  });

  test('is told what is wrong with a frame, and stays open', async () => {
    const client = await openSocket((await start('embedded', ['chat'])).url);
    for (const [frame, expected] of [
      ['{"type":', 'not valid JSON'],
      ['null', 'Expected a JSON object'],
      ['['.repeat(100_000), 'nested'],
      [{ type: 'shout' }, 'type: expected subscribe, unsubscribe, publish or ping, got "shout"'],
      [{ type: 'subscribe', topic: 'amq.topic' }, '(chat, test.results), got "amq.topic"'],
      [{ type: 'subscribe', topic: 'chat', no_local: 'no' }, 'no_local: expected true or false'],
      [{ type: 'publish', topic: 'chat' }, 'data: expected'],
    ]) {
      expect(await client.ask(frame)).toEqual({
        type: 'error',
        message: expect.stringContaining(expected),
      });
    }
  });

  test('is limited in its subscriptions and in the size of a frame', async () => {
    const topics = Array.from({ length: 101 }, (_, index) => `t${index}`);
    const client = await openSocket((await start('embedded', topics)).url);
    for (const topic of topics) client.send({ type: 'subscribe', topic });
    expect((await waitFor(() => client.frames[100])).message).toMatch(/at most 100 subscriptions/);
    client.send({ type: 'publish', topic: 't0', data: 'x'.repeat(1024 * 1024) });
    expect(await client.closed).toBe(1009);
  });

  test('is not read while its publishes are unconfirmed, and hears if they fail', async () => {
    const { url, topic, broker } = await start('embedded');
    const outage = {};
    const failed = new Promise((_, reject) => (outage.reject = reject));
    const publish = jest.spyOn(broker, 'publish').mockReturnValue(failed);
    const [client, other] = [await openSocket(url), await openSocket(url)];
    for (let data = 0; data < 300; data++) client.send({ type: 'publish', topic, data });
    await waitFor(() => publish.mock.calls.length >= 256);
    await other.ask({ type: 'ping' });
    expect(publish).toHaveBeenCalledTimes(256);
    outage.reject(new Error('amqp://internal is down'));
    await waitFor(() => client.frames.length === 300);
    expect(new Set(client.frames.map(({ message }) => message))).toEqual(
      new Set(['The broker is unavailable; try again later']),
    );
  });

  test('is dropped if it does not read, while other readers and jobs go on', async () => {
    const [app, partner] = [await start('embedded'), await target()];
    const { url, topic } = app;
    const [slow, healthy] = [await subscriber(url, topic), await subscriber(url, topic)];
    slow.socket.pause();
    const message = topicMessage(topic, Buffer.from(JSON.stringify('x'.repeat(2_000_000))));
    for (let count = 1; count <= 16; count++) {
      await app.broker.publish([message]);
      await healthy.heard(count);
    }
    await app.publish({ url: partner.url });
    await app.results(1);
    slow.socket.resume();
    await slow.closed;
    expect(slow.data().length).toBeLessThan(16);
    expect(await healthy.ask({ type: 'ping' })).toEqual({ type: 'pong' });
  });

  test('is told when its worker stops', async () => {
    const { url, topic, nest } = await start('embedded');
    const client = await subscriber(url, topic);
    await nest.close();
    expect(await client.closed).toBe(1001);
  });
});
