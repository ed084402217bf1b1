import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { jest } from '@jest/globals';
import { BaseConsumer, Consumer, InvalidJobError, retry } from '../../src/index.js';
import { always, testConsumer } from '../../src/testing/index.js';
import { ManualClock } from '../../src/testing/manual-clock.js';

const url = 'https://partner.example/members';
const hook = 'https://app.example/hook';
const secondsOf = (kit) => kit.calls.map((call) => call.atMs / 1000);

afterEach(() => jest.useRealTimers());

test('the example passes against the built package', async () => {
  const example = 'examples/testing/member.consumer.test.js';
  const args = ['--test', '--test-reporter=tap', example];
  const { stdout } = await promisify(execFile)(process.execPath, args);
  expect(stdout).toContain('# pass 3');
});

describe('the clock', () => {
  test('runs five tries two minutes apart, then a dead letter and the failure callback', async () => {
    const kit = testConsumer(BaseConsumer).respondTo(url, always(503)).respondTo(hook, 204);
    const id = kit.enqueue({ url, failure_callback: { url: hook } });
    await kit.run();
    const reason = 'Gave up after 5 tries: HTTP 503';
    expect(secondsOf(kit)).toEqual([0, 120, 240, 360, 480, 480]);
    expect(kit.calls[5].body).toEqual({ job_id: id, tries: 5, error: reason });
    expect(kit.deadLetters).toMatchObject([{ job_id: id, stage: 'call', reason, job: { url } }]);
    expect(kit.deadLetters[0].history).toHaveLength(5);
  });

  test('stops where it is told to, and runs what is due at that very time', async () => {
    const kit = testConsumer(BaseConsumer, { startAt: new Date('2030-01-01T00:00Z') });
    kit.respond(500, 200).enqueue({ url });
    await kit.advance('119999ms');
    expect(kit.calls).toHaveLength(1);
    await kit.advance('1ms');
    expect(kit.results).toMatchObject([{ tries: 2 }]);
    await kit.advance('1h');
    expect(kit.now).toEqual(new Date('2030-01-01T01:02Z'));
  });

  test('spends a timeout on its own job alone', async () => {
    const kit = testConsumer(BaseConsumer, { max_tries: 2 });
    kit.respondTo(url, always('timeout')).respondTo(hook, 200);
    kit.enqueue({ url });
    kit.enqueue({ url: hook });
    await kit.advance('179s');
    expect(secondsOf(kit)).toEqual([0, 0, 150]);
    expect(kit.deadLetters).toEqual([]);
    await kit.advance('1s');
    expect(kit.deadLetters[0].reason).toContain('no answer within 30s');
  });

  test("serves not_before, Retry-After and a hook's own delay", async () => {
    class Patient extends BaseConsumer {
      handleFailed(failure) {
        return failure.error ? retry({ after: '7s' }) : super.handleFailed(failure);
      }
    }
    const kit = testConsumer(Patient);
    kit.respond({ status: 429, headers: { 'Retry-After': '600' } }, 'refused', 'reset', 200);
    kit.enqueue({ url, not_before: new Date(+kit.now + 10_000).toISOString() });
    await kit.run();
    expect(secondsOf(kit)).toEqual([10, 610, 617, 624]);
  });

  test('needs no timers and leaves none, under fake timers too', async () => {
    jest.useFakeTimers();
    class Async extends BaseConsumer {
      async isSuccess() {
        return (await this.http.get(hook)).data.ok;
      }
    }
    const kit = testConsumer(Async).respondTo(url, 'timeout', 200);
    kit.consumer.http.interceptors.request.use((request) => request);
    kit.respondTo(hook, { body: { ok: true } }).enqueue({ url });
    await kit.run();
    expect(kit.results).toHaveLength(1);
    expect(jest.getTimerCount()).toBe(0);
  });
});

describe('the script', () => {
  test('prefers an answer for the URL, whatever its query, to one for any', async () => {
    const kit = testConsumer(BaseConsumer).respond(201).respondTo(url, 202).respondTo(/hook/g, 204);
    for (const each of [`${url}?page=2`, hook, hook]) kit.enqueue({ url: each });
    await kit.run();
    expect(kit.results.map(({ response }) => response.status)).toEqual([202, 204, 201]);
  });

  test('sends text as it is, and cuts a body at max_response_size', async () => {
    const kit = testConsumer(BaseConsumer, { max_response_size: '1KiB' });
    kit.respond({ body: '' }, { body: 'x'.repeat(2000) }).enqueue({ url });
    await kit.run();
    expect(kit.results).toMatchObject([
      { tries: 2, response: { body: 'x'.repeat(1024), truncated: true } },
    ]);
  });

  test('fails the test at a call with no answer, even if a hook catches the error', async () => {
    class Quiet extends BaseConsumer {
      async handleSuccess() {
        await this.http.put(hook).catch(() => undefined);
      }
    }
    const kit = testConsumer(Quiet).respondTo(url, 500, 200).respondTo(`${hook}s`, 200);
    kit.enqueue({ url });
    await expect(kit.run()).rejects.toThrow(
      /^No answer is scripted for call 3, PUT https:\/\/app.example\/hook at 2m\..*left: .*hooks$/,
    );
  });
});

describe('the consumer', () => {
  test('may be an instance with its own dependencies, and has real credentials', async () => {
    class Saving extends BaseConsumer {
      constructor(readonly saved) {
        super();
      }
      handleSuccess(result) {
        this.saved.push(result.job_id);
      }
    }
    const credentials = {
      partner: { type: 'bearer', token: 'abc123', origins: ['https://partner.example'] },
    };
    const kit = testConsumer(new Saving([]), { credentials }).respond(200, 204);
    const id = kit.enqueue({ url, credential: 'partner', callback_data: { url: hook } });
    await kit.run();
    expect(kit.consumer.saved).toEqual([id]);
    expect(kit.calls.map((call) => call.headers.authorization)).toEqual([
      'Bearer abc123',
      undefined,
    ]);
    expect(kit.calls[1].body).toEqual(kit.results[0]);
  });

  test('reads a foreign message and replies to it', async () => {
    class Adapter extends BaseConsumer {
      toJob(message) {
        return { url: `${url}/${message.body}`, method: 'GET' };
      }
      toReply({ response }) {
        return { body: { found: response.json() } };
      }
    }
    const kit = testConsumer(Adapter).respondTo(`${url}/7`, { body: [1] });
    kit.publish('7', { replyTo: 'caller', correlationId: 'c1' });
    await kit.run();
    expect(kit.replies).toMatchObject([
      { to: { queue: 'caller' }, correlationId: 'c1', body: { found: [1] } },
    ]);
  });

  test('has its broken hooks and invalid messages shown', async () => {
    class Broken extends BaseConsumer {
      handleFailed() {
        throw new Error('oops');
      }
    }
    const kit = testConsumer(Broken).respond(500, 200);
    kit.enqueue({ url });
    kit.publish('{');
    await kit.run();
    expect(kit.brokenHooks).toEqual(['handleFailed failed: oops']);
    expect(kit.deadLetters).toMatchObject([{ stage: 'invalid', job: '{' }]);
  });

  test('can take its block from a file', async () => {
    @Consumer('membership')
    class Membership extends BaseConsumer {}
    const kit = testConsumer(Membership, { file: 'test/fixtures/config/spring.yml' });
    kit.respond(500, 200).enqueue({ url });
    await kit.run();
    expect(secondsOf(kit)).toEqual([0, 2]);
  });
});

describe('a mistake in a test is named', () => {
  const kit = () => testConsumer(BaseConsumer);

  test.each([
    [
      'a class that is no consumer',
      () => testConsumer(class Other {}),
      /subclass of BaseConsumer, got \[class Other\]/,
    ],
    [
      'a misspelt key',
      () => testConsumer(BaseConsumer, { max_trys: 2 }),
      /nearest known key is max_tries/,
    ],
    [
      'a file for a class with no name',
      () => testConsumer(BaseConsumer, { file: 'a.yml' }),
      /needs @Consumer/,
    ],
    [
      'a body given as an answer',
      () => kit().respond({ state: 'ACTIVE' }),
      /\{ status, body, headers \}.*got \{ state/,
    ],
    ['an impossible status', () => kit().respond(always(20)), /from 200 to 599/],
    ['a relative URL', () => kit().respondTo('/members', 200), /whole URL or a RegExp/],
    ['an invalid job', () => kit().enqueue({ url: 'partner' }), InvalidJobError],
    ['a duration with no unit', () => kit().advance(120), /with a unit/],
  ])('%s', async (_title, mistake, error) => {
    await expect(async () => mistake()).rejects.toThrow(error);
  });

  test('a run that was not awaited', async () => {
    const running = kit().respond(200);
    running.enqueue({ url });
    await expect(Promise.all([running.run(), running.run()])).rejects.toThrow('already running');
  });

  test('work that never ends', async () => {
    const clock = new ManualClock(0);
    const again = () => clock.after(0, again);
    again();
    await expect(clock.advance(1)).rejects.toThrow('does each job enqueue another?');
  });
});
