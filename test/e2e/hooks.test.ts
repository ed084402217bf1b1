import { Injectable } from '@nestjs/common';
import { BaseConsumer, Consumer, giveUp, retry } from '../../src/index.js';
import { describeEachDriver, startApp, target } from '../support/app.js';
import { answerJson } from '../support/target.js';
import { waitFor } from '../support/wait-for.js';

function subclass(hooks) {
  @Consumer('test')
  class TestConsumer extends BaseConsumer {}
  Object.assign(TestConsumer.prototype, hooks);
  return TestConsumer;
}

const startWith = (hooks, consumer = {}) =>
  startApp('embedded', { providers: [subclass(hooks)], consumer });
const reasonOf = ({ headers }) => headers['x-queuepro-reason'];

const BROKEN = {
  throws: () => {
    throw new Error('oops');
  },
  'throws a bare object': () => {
    throw Object.create(null);
  },
  rejects: () => Promise.reject(new Error('oops')),
  hangs: () => new Promise(() => {}),
  'returns nonsense': () => 'maybe',
};

describeEachDriver('a subclass', (driver) => {
  test('is an ordinary provider whose hooks decide', async () => {
    @Injectable()
    class Members {
      activated = [];
    }

    @Consumer('test')
    class Membership extends BaseConsumer {
      constructor(private readonly members: Members) {
        super();
        this.http.interceptors.request.use(
          (config) => (config.headers.set('x-tenant', 'blue'), config),
        );
      }
      async isSuccess(response) {
        return super.isSuccess(response) && response.text.includes('ACTIVE');
      }
      handleFailed(failure) {
        return failure.response?.status === 410
          ? giveUp('member was deleted')
          : retry({ after: '10ms' });
      }
      async handleSuccess(result) {
        const { data } = await this.http.get(`${a.url}/profile`);
        this.members.activated.push([result.job_id, data]);
      }
    }

    const answers = ['"PENDING"', '"ACTIVE"', '"gold"'];
    const a = await target((response, { url }) =>
      url === '/gone' ? answerJson(response, '{}', 410) : answerJson(response, answers.shift()),
    );
    const app = await startApp(driver, {
      providers: [Members, Membership],
      consumer: { x_delay: '1h' },
    });
    await app.publish([{ job_id: 'kept', url: a.url }, { url: `${a.url}/gone` }]);

    expect(await app.results()).toMatchObject([{ job_id: 'kept', tries: 2 }]);
    expect((await app.deadLetters()).map(reasonOf)).toEqual([
      'Gave up after 1 try: member was deleted',
    ]);
    await waitFor(() => app.nest.get(Members).activated.length);
    expect(app.nest.get(Members).activated).toEqual([['kept', 'gold']]);
    expect(a.calls.map(({ headers }) => headers['x-tenant'])).toEqual(Array(4).fill('blue'));
  });
});

describe.each(Object.entries(BROKEN))('a hook that %s', (_what, hook) => {
  const quick = { timeout: '500ms', max_tries: 2 };

  test('as isSuccess makes a dead letter of a good answer, and retries a bad one', async () => {
    const a = await target((response, { url }) =>
      answerJson(response, '{}', url === '/good' ? 200 : 500),
    );
    const app = await startWith({ isSuccess: hook }, quick);
    await app.publish([{ url: `${a.url}/good` }, { url: `${a.url}/bad` }]);
    expect((await app.deadLetters(2)).map(reasonOf).sort()).toEqual([
      expect.stringMatching(/^Gave up after 1 try: isSuccess failed/),
      'Gave up after 2 tries: HTTP 500',
    ]);
    expect(a.calls).toHaveLength(3);
  });

  test('as handleFailed leaves the stock schedule', async () => {
    const a = await target((response, _call, count) =>
      answerJson(response, '{}', count === 1 ? 500 : 200),
    );
    const app = await startWith({ handleFailed: hook }, quick);
    await app.publish({ url: a.url });
    expect(await app.results()).toMatchObject([{ tries: 2 }]);
    expect(app.lines.some(({ message }) => message.startsWith('handleFailed failed'))).toBe(true);
  });

  test('as toJob makes a dead letter with the original bytes', async () => {
    const app = await startWith({ toJob: hook }, quick);
    await app.publish('<job/>');
    const [{ body, headers }] = await app.deadLetters();
    expect([String(body), headers['x-queuepro-stage']]).toEqual(['<job/>', 'invalid']);
  });

  test('as toReply leaves the result and the stock reply', async () => {
    const a = await target();
    const app = await startWith({ toReply: hook }, quick);
    const replies = [];
    const listener = await app.broker.listen(({ body }) => replies.push(JSON.parse(body)));
    await app.publish({ url: a.url }, {}, { replyTo: listener.queue });
    await waitFor(() => replies.length);
    expect(replies).toEqual(await app.results());
  });
});

test('a failing handleSuccess is retried alone: the call and the callback happen once', async () => {
  const [a, b] = [await target(), await target()];
  let runs = 0;
  const app = await startWith({ handleSuccess: () => (runs++, BROKEN.throws()) });
  await app.publish({ url: a.url, callback_data: { url: b.url } });
  const [dead] = await app.deadLetters();
  await waitFor(() => b.calls.length);
  expect([dead.headers['x-queuepro-stage'], reasonOf(dead)]).toEqual([
    'callback',
    'Gave up after 5 tries: handleSuccess failed: oops',
  ]);
  expect([runs, a.calls.length, b.calls.length, (await app.results()).length]).toEqual([
    5, 1, 1, 1,
  ]);
});

test('max_tries binds a hook that always retries', async () => {
  const a = await target((response) => answerJson(response, '{}', 500));
  const app = await startWith({ handleFailed: () => retry({ after: 0 }) }, { max_tries: 3 });
  await app.publish({ url: a.url });
  await app.deadLetters();
  expect(a.calls).toHaveLength(3);
});

test('hooks that change their arguments change nothing that is sent or stored', async () => {
  const spoil = (value) => {
    if (Buffer.isBuffer(value)) return void value.fill(0);
    for (const [key, member] of Object.entries(value)) {
      if (member && typeof member === 'object') spoil(member);
      value[key] = 'spoilt';
    }
  };
  const a = await target((response, _call, count) =>
    answerJson(response, '{"n":1}', count === 1 ? 500 : 200),
  );
  const app = await startWith({
    toJob(message) {
      const job = JSON.parse(message.body);
      spoil(message);
      return job;
    },
    isSuccess(response, job) {
      const ok = response.status === 200;
      [response, job].forEach(spoil);
      return ok;
    },
    handleFailed: (failure) => (spoil(failure), retry()),
  });
  await app.publish({ url: a.url, body: { plan: 'gold' } });
  expect(await app.results()).toMatchObject([
    { tries: 2, body: { plan: 'gold' }, response: { status: 200, body: { n: 1 } } },
  ]);
  expect(a.calls.map(({ body }) => body)).toEqual(Array(2).fill('{"plan":"gold"}'));
});

test('a Buffer that toJob returns may be written over afterwards', async () => {
  let returned;
  const a = await target((response) => (returned.fill(' '), answerJson(response, '{}')));
  const b = await target((response, _call, count) =>
    answerJson(response, '{}', count === 1 ? 500 : 200),
  );
  const app = await startWith({ toJob: ({ body }) => (returned = body) });
  await app.publish({ url: a.url, callback_data: { url: b.url, body: { n: 1 } } });
  await waitFor(() => b.calls.length === 2);
  expect(b.calls.map(({ body }) => body)).toEqual(Array(2).fill('{"n":1}'));
});

test("what a hook says about a job is shown without the job's secrets", async () => {
  const a = await target((response) => answerJson(response, '{}', 500));
  const app = await startWith({ handleFailed: ({ job }) => giveUp(JSON.stringify(job)) });
  await app.publish({
    url: a.url,
    authentication: 'svc:Zebra-Quartz-1',
    callback_data: { url: a.url, headers: { 'x-api-key': 'Zebra-Quartz-2' } },
  });
  const [dead] = await app.deadLetters();
  expect(reasonOf(dead)).toContain('[hidden]');
  expect(JSON.stringify([dead.headers, app.lines])).not.toContain('Zebra');
});

test('an interceptor that breaks on a good answer does not have the call repeated', async () => {
  const a = await target((response, _call, count) => response.end(count === 1 ? '' : 'OK'));
  const app = await startWith({
    onModuleInit() {
      this.http.interceptors.response.use(BROKEN.throws);
    },
  });
  await app.publish({ url: a.url });
  const [letter] = await app.deadLetters();
  expect(reasonOf(letter)).toBe('Gave up after 2 tries: an interceptor threw: oops');
  expect(a.calls).toHaveLength(2);
});
