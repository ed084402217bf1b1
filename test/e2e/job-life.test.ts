import { describeEachDriver, startApp, target } from '../support/app.js';
import { answerJson } from '../support/target.js';
import { waitFor } from '../support/wait-for.js';

const fail = (status) => (response) => answerJson(response, '{"error":"no"}', status);

describeEachDriver('the life of a job', (driver) => {
  test('digits survive a retry, the result and the callback', async () => {
    const a = await target((response, _call, count) =>
      answerJson(response, '{"ref":9223372036854775807}', count === 1 ? 500 : 200),
    );
    const b = await target();
    const app = await startApp(driver);
    const body = '{"id":9007199254740993,"p":1.10,"name":"ආයුබෝවන් 👋"}';
    await app.publish(`{"url":"${a.url}","body":${body},"callback_data":{"url":"${b.url}"}}`);

    const [result] = await app.results();
    expect(a.calls.map((call) => call.body)).toEqual([body, body]);
    expect(a.calls.map((call) => call.headers['idempotency-key'])).toEqual([
      result.job_id,
      result.job_id,
    ]);
    const [stored] = await app.messagesIn(app.queues.success);
    expect(String(stored.body)).toContain(`"body":${body}`);
    expect(String(stored.body)).toContain('{"ref":9223372036854775807}');
    await waitFor(() => b.calls.length);
    expect(b.calls[0].body).toBe(String(stored.body));
    expect(b.calls[0].headers['idempotency-key']).toBe(`${result.job_id}:callback`);
  });

  test.each([
    [201, ''],
    [202, ''],
    [204, ''],
    [200, 'OK'],
  ])('%d with the body %p takes one call', async (status, body) => {
    const a = await target((response) => response.writeHead(status).end(body));
    const app = await startApp(driver);
    await app.publish({ url: a.url });
    expect(await app.results()).toMatchObject([{ tries: 1, response: { status, body } }]);
  });

  test('the answer to a HEAD needs no body', async () => {
    const a = await target();
    const app = await startApp(driver);
    await app.publish({ url: a.url, method: 'head' });
    expect(await app.results()).toMatchObject([{ tries: 1 }]);
  });

  test('every kind of failure is retried', async () => {
    const failures = [
      (response) => response.destroy(),
      (response) => response.destroy(),
      (response) => response.end(),
      (response) => response.writeHead(502, { 'content-type': 'text/html' }).end('<h1>Bad</h1>'),
      () => undefined,
    ];
    const a = await target((response, _call, count) =>
      (failures[count - 1] ?? answerJson)(response),
    );
    const app = await startApp(driver, { consumer: { max_tries: 6, timeout: '500ms' } });
    await app.publish({ url: a.url });
    expect(await app.results()).toMatchObject([{ tries: 6 }]);
    expect(a.calls).toHaveLength(6);
    expect(app.lines.filter((line) => line.try).map((line) => line.outcome)).toEqual([
      ...Array(5).fill('retry'),
      'success',
    ]);
  });

  test('after five tries the job is a dead letter with a bounded history, and its producer hears', async () => {
    const a = await target((response) => response.writeHead(500).end('é'.repeat(100_000)));
    const b = await target();
    const app = await startApp(driver);
    const job = JSON.stringify({
      job_id: 'j1',
      url: a.url,
      authentication: 'svc:pw',
      failure_callback: { url: b.url },
    });
    await app.publish(job);

    const [{ body, headers }] = await app.deadLetters();
    const reason = 'Gave up after 5 tries: HTTP 500';
    expect(a.calls).toHaveLength(5);
    expect(String(body)).toBe(job);
    expect(headers).toMatchObject({
      'x-queuepro-id': 'j1',
      'x-queuepro-stage': 'call',
      'x-queuepro-reason': reason,
    });
    expect(JSON.parse(headers['x-queuepro-history']).map((entry) => entry.try)).toEqual([
      1, 2, 3, 4, 5,
    ]);
    expect(Buffer.byteLength(headers['x-queuepro-history'])).toBeLessThanOrEqual(8192);
    await waitFor(() => b.calls.length);
    expect(JSON.parse(b.calls[0].body)).toEqual({ job_id: 'j1', tries: 5, error: reason });
    expect(b.calls[0].headers.authorization).toBeUndefined();
  });

  test('a redirect is a failure that names its location, which is not called', async () => {
    const b = await target();
    const a = await target((response) =>
      response.writeHead(302, { location: `${b.url}/login?t=abc` }).end(),
    );
    const app = await startApp(driver, { consumer: { max_tries: 1 } });
    await app.publish({ url: a.url });
    const [{ headers }] = await app.deadLetters();
    expect(headers['x-queuepro-reason']).toContain(`${b.url}/login?t=[hidden]`);
    expect(b.calls).toHaveLength(0);
  });

  test.each(['stored first', 'made at once'])(
    'a failing callback that is %s never repeats the call',
    async (way) => {
      const a = await target();
      const b = await target();
      const app = await startApp(driver);
      const job = { url: a.url, callback_data: { url: b.url, body: { action: 'done' } } };
      // A few quick answers show the callback's host to be prompt.
      const before = way === 'made at once' ? 10 : 0;
      for (let sent = 1; sent <= before; sent++) {
        await app.publish(job);
        await waitFor(() => b.calls.length === sent);
      }
      b.answer = fail(500);
      await app.publish(job);

      const dead = await app.deadLetters();
      expect(dead.map(({ headers }) => headers['x-queuepro-stage'])).toEqual(['callback']);
      expect(JSON.parse(dead[0].body)).toMatchObject(job.callback_data);
      expect([a.calls.length, b.calls.length]).toEqual([before + 1, before + 5]);
      expect(await app.results()).toHaveLength(before + 1);
    },
  );

  test('each bad message is a dead letter once, with its bytes and the cause, and the good job runs', async () => {
    const a = await target();
    const app = await startApp(driver, { consumer: { max_job_size: '512KiB' } });
    const causes = new Map([
      ['{"url":', /JSON/],
      ['', /empty|0 bytes/],
      ['null', /null/],
      ['[]', /array/],
      ['{"method":"POST"}', /url/],
      ['{"url":"file:///etc/passwd"}', /url/],
      [`{"url":"${a.url}","authentication":"svc"}`, /authentication/],
      [`{"url":"${a.url}","headers":{"x":"a\\r\\nb"}}`, /headers/],
      [`{"url":"${a.url}","callback_data":{"url":"nowhere"}}`, /callback_data\.url/],
      [`{"url":"${a.url}","delay":5}`, /delay/],
      [`{"url":"${a.url}","max_tries":1000}`, /max_tries/],
      [`{"url":"${a.url}","credential":"unknown"}`, /credential/],
      [`{"url":"${a.url}","body":${'['.repeat(100_000)}${']'.repeat(100_000)}}`, /nested/],
      [`{"url":"${a.url}","body":"${'x'.repeat(600_000)}"}`, /max_job_size/],
    ]);
    await app.publish([
      ...causes.keys(),
      `\ufeff{\r\n  "url": "${a.url}",\r\n  "method": "post"\r\n}\r\n`,
    ]);

    await app.results();
    const dead = await app.deadLetters(causes.size);
    expect(dead.map(({ body }) => String(body)).sort()).toEqual([...causes.keys()].sort());
    for (const { body, headers } of dead) {
      expect(headers['x-queuepro-stage']).toBe('invalid');
      expect(headers['x-queuepro-reason']).toMatch(causes.get(String(body)));
    }
    expect(a.calls).toMatchObject([{ method: 'POST' }]);
  });

  test('the failure callback of an invalid job is still called', async () => {
    const b = await target();
    const app = await startApp(driver);
    await app.publish({ job_id: 'j2', url: 'nowhere', failure_callback: { url: b.url } });
    await waitFor(() => b.calls.length);
    expect(JSON.parse(b.calls[0].body)).toEqual({
      job_id: 'j2',
      tries: 0,
      error: expect.stringContaining('url'),
    });
  });

  test.each([
    ['2', 3],
    [-1, 5],
    ['abc', 5],
    [99, 1],
  ])('x-retries of %p leaves %d calls', async (retries, calls) => {
    const a = await target(fail(500));
    const app = await startApp(driver);
    await app.publish({ url: a.url }, { 'x-retries': retries });
    await app.deadLetters();
    expect(a.calls).toHaveLength(calls);
  });

  test('a password is in no log line, result or reason, even when the target echoes it', async () => {
    const password = 'Zebra-Quartz-4711';
    const base64 = Buffer.from(`svc:${password}`).toString('base64');
    const a = await target((response, { url, headers }) =>
      answerJson(
        response,
        JSON.stringify({ got: headers.authorization, password }),
        url === '/ok' ? 200 : 403,
      ),
    );
    const app = await startApp(driver, { consumer: { max_tries: 2 } });
    const withUserinfo = a.url.replace('//', `//svc:${password}@`);
    await app.publish([
      { url: `${a.url}/ok`, authentication: `svc:${password}` },
      { url: `${a.url}/ok`, body: { authentication: `svc:${password}` } },
      { url: `${withUserinfo}/no?key=${password}` },
      `{"url":"${withUserinfo}",,}`,
    ]);
    const shown = [
      await app.results(2),
      (await app.deadLetters(2)).map(({ headers }) => headers),
      app.lines,
    ];
    expect(a.calls.map(({ headers }) => headers.authorization)).toEqual(
      Array(4).fill(`Basic ${base64}`),
    );
    expect(JSON.stringify(shown)).not.toMatch(
      new RegExp(`${password}|${base64.replaceAll('+', '\\+')}`),
    );
  });

  test('a call that the egress guard denies is given up at once', async () => {
    const a = await target();
    const app = await startApp(driver, { config: { egress: { deny: ['private'] } } });
    await app.publish({ url: a.url });
    const [{ headers }] = await app.deadLetters();
    expect(headers['x-queuepro-reason']).toMatch(/after 1 try.*egress/);
    expect(a.calls).toHaveLength(0);
  });
});
