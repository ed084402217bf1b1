import { inspect } from 'node:util';
import { serve, setUp } from './fixtures.js';

const JSON_TYPE = { 'content-type': 'application/json' };
const DIGITS = '{"id":9007199254740993, "p":1.10}';
const answerJson = (response) => response.writeHead(200, JSON_TYPE).end(DIGITS);

describe('this.http', () => {
  it('makes ordinary axios requests', async () => {
    const a = await serve((response) => response.writeHead(200, JSON_TYPE).end('{"ok":true}'));
    const config = { baseURL: a.origin, params: { q: 1 }, auth: { username: 'u', password: 'p' } };
    const { data } = await setUp().http.post('/m', { a: 1 }, config);
    expect(data).toEqual({ ok: true });
    const [{ url, body, headers }] = a.requests;
    expect([url, String(body), headers.authorization]).toEqual(['/m?q=1', '{"a":1}', 'Basic dTpw']);
  });

  it('sends a multipart form', async () => {
    const a = await serve();
    await setUp().http.postForm(a.origin, { plan: 'gold' });
    const [{ body, headers }] = a.requests;
    const type = { 'content-type': headers['content-type'] };
    expect((await new Response(body, { headers: type }).formData()).get('plan')).toBe('gold');
  });

  it("keeps to the consumer's timeout and size limit", async () => {
    const [silent, wordy] = [await serve(() => {}), await serve(answerJson)];
    await expect(setUp({ timeoutMs: 100 }).http.get(silent.origin)).rejects.toMatchObject({
      code: 'ECONNABORTED',
    });
    await expect(setUp({ maxResponseBytes: 5 }).http.get(wordy.origin)).rejects.toThrow(
      /max_response_size/,
    );
  });

  it('throws errors that show no credentials when logged', async () => {
    const a = await serve((response, { headers }) => response.writeHead(403).end(headers['x-key']));
    const error = await setUp()
      .http.get(`${a.origin}/?key=hunter2`, { headers: { 'x-key': 'hunter2' } })
      .catch((thrown) => thrown);
    expect([error.isAxiosError, error.response.status]).toEqual([true, 403]);
    const logged = inspect(error, { depth: 9 }) + JSON.stringify([error, { ...error }]);
    expect(logged).not.toContain('hunter2');
  });
});

describe('interceptors on job calls', () => {
  it.each([
    ['a JSON body', { headers: JSON_TYPE, body: Buffer.from(` ${DIGITS}\n`) }],
    ['no body', {}],
    ['a GET', { method: 'GET', path: '/a%2Fb?x=%20&y[]=1' }],
  ])('change nothing by being there, for %s', async (_name, fields) => {
    const a = await serve(answerJson);
    const { call, caller, http } = setUp();
    await call(a.origin, fields);
    expect(caller.intercepted).toBe(false);
    http.interceptors.request.use((config) => config);
    http.interceptors.response.use((response) => response);
    expect(caller.intercepted).toBe(true);
    expect((await call(a.origin, fields)).response.text).toBe(DIGITS);
    const [plain, intercepted] = a.requests.map(({ url, headers, body }) => [url, headers, body]);
    expect(intercepted).toEqual(plain);
  });

  it.each([
    [201, { response: { status: 201, headers: { 'x-seen': 'yes' } } }],
    [200, { error: { kind: 'timeout' } }],
  ])('leave a %d whose body stalls as it is without them', async (status, expected) => {
    const a = await serve((response) => response.writeHead(status).write('part'));
    const { call, http } = setUp();
    http.interceptors.request.use((config) => config);
    http.interceptors.response.use((answer) => (answer.headers.set('x-seen', 'yes'), answer));
    expect(await call(a.origin, { timeoutMs: 200 })).toMatchObject(expected);
  });

  it('can change the request and the response', async () => {
    const a = await serve(answerJson);
    const { call, http } = setUp();
    http.interceptors.request.use((config) => (config.headers.set('X-Tenant', 't'), config));
    http.interceptors.response.use((answer) => ({ ...answer, status: 202, data: [1] }));
    expect((await call(a.origin)).response).toMatchObject({ status: 202, text: '[1]' });
    expect(a.requests[0].headers['x-tenant']).toBe('t');
  });

  it('leave a bad status as a response, and may unwrap a good one', async () => {
    const a = await serve((response, _request, n) =>
      response.writeHead(n > 1 ? 200 : 500).end('x'),
    );
    const { call, http } = setUp();
    http.interceptors.response.use((response) => response.data);
    expect((await call(a.origin)).response).toMatchObject({ status: 500, text: 'x' });
    expect((await call(a.origin)).response).toMatchObject({ status: 200, text: 'x' });
  });

  it('can repeat a failed request', async () => {
    const a = await serve((response, _request, n) => response.writeHead(n > 1 ? 200 : 401).end());
    const { call, http } = setUp();
    http.interceptors.response.use(undefined, (error) => http.request(error.config));
    const body = Buffer.from(DIGITS);
    expect((await call(a.origin, { headers: JSON_TYPE, body })).response.status).toBe(200);
    expect(a.requests.map((request) => String(request.body))).toEqual([DIGITS, DIGITS]);
  });

  it.each([
    ['throw', () => Promise.reject(new Error('broken')), 'an interceptor threw: broken'],
    ['hang', () => new Promise(() => {}), 'an interceptor did not finish within 300ms'],
    ['return nothing', () => undefined, expect.stringMatching(/^an interceptor threw/)],
  ])('that %s fail the call', async (_name, interceptor, message) => {
    const a = await serve();
    const { call, http } = setUp();
    http.interceptors.request.use(interceptor);
    const { error } = await call(a.origin, { timeoutMs: 300 });
    expect(error).toEqual({ kind: 'interceptor', message });
    expect(a.sockets).toHaveLength(0);
  });
});
