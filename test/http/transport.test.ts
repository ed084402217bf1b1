import { randomBytes } from 'node:crypto';
import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from 'node:zlib';
import { jest } from '@jest/globals';
import { ConnectionPool } from '../../src/http/connection-pool.js';
import { Dialer } from '../../src/http/dialer.js';
import { EgressGuard } from '../../src/http/egress.js';
import { Exchange } from '../../src/http/exchange.js';
import { AxiosHandle } from '../../src/http/axios-handle.js';
import { HttpClient } from '../../src/http/http-client.js';
import { Resolver } from '../../src/http/resolver.js';
import { waitFor } from '../support/wait-for.js';
import { afterTest, callTo, serve, setUp, toLoopback } from './fixtures.js';

const encoded = (encoding, body) => (response) =>
  response.setHeader('content-encoding', encoding).end(body);

function pour(response, chunk) {
  const more = () => response.destroyed || response.write(chunk, () => setImmediate(more));
  more();
}

describe('a call', () => {
  it('sends the request as given and returns the whole answer', async () => {
    const a = await serve((response) =>
      response.writeHead(201, { 'X-Part': ['a', 'b'], Constructor: 'c' }).end('made'),
    );
    const client = new HttpClient({
      egress: { allow: [], deny: [] },
      proxy: {},
      credentials: new Map(),
    });
    afterTest(() => client.close());
    const rules = { maxResponseBytes: 100, signingSecrets: [], hostCredentials: new Map() };
    const body = Buffer.from('{"name":"සිංහල 🎉"}');
    const { response } = await client
      .caller(rules, new AxiosHandle())
      .call(callTo(a.origin, { method: 'PUT', path: '/m?x=1', body }), {
        idempotencyKey: 'job-1',
        timeoutMs: 30_000,
        traceHeaders: { traceparent: 'trace' },
      });
    expect(response).toMatchObject({ status: 201, text: 'made', truncated: false });
    expect(response.headers).toMatchObject({ 'x-part': 'a, b', constructor: 'c' });
    const [request] = a.requests;
    expect([request.method, request.url, request.body]).toEqual(['PUT', '/m?x=1', body]);
    expect(request.headers).toMatchObject({
      'idempotency-key': 'job-1',
      'user-agent': 'QueuePro',
      traceparent: 'trace',
    });
  });

  it("ends under a test's fake timers", async () => {
    const a = await serve();
    const { call } = setUp();
    jest.useFakeTimers({ doNotFake: ['nextTick', 'queueMicrotask'] });
    afterTest(() => jest.useRealTimers());
    expect((await call(a.origin)).response.status).toBe(200);
  });

  it("keeps a job's own idempotency key", async () => {
    const a = await serve();
    const { call } = setUp();
    await call(a.origin, { headers: { 'idempotency-key': 'mine' } });
    const keys = a.requests.map(({ headers }) => headers['idempotency-key']);
    expect(keys).toEqual(['mine']);
  });

  it('does not follow a redirect', async () => {
    const b = await serve();
    const a = await serve((response) => response.writeHead(302, { location: b.origin }).end());
    const { response } = await setUp().call(a.origin);
    expect([response.status, response.headers.location]).toEqual([302, b.origin]);
    expect(b.sockets).toHaveLength(0);
  });

  it.each([
    ['not HTTP', 'SSH-2.0\r\n', 'protocol'],
    ['a body cut short', 'HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\nab', 'reset'],
    ['headers over the limit', `HTTP/1.1 200 OK\r\nx: ${'x'.repeat(70_000)}\r\n\r\n`, 'protocol'],
    ['a body that ends with the socket', 'HTTP/1.0 200 OK\r\n\r\nab', 200],
    ['early hints', 'HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 202 OK\r\ncontent-length: 0\r\n\r\n', 202],
    ['a 100 Continue unasked', 'HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 201 OK\r\n\r\n', 201],
    ['a 201 in broken gzip', 'HTTP/1.1 201 OK\r\ncontent-encoding: gzip\r\n\r\nplain', 201],
    ['a 201 cut short', 'HTTP/1.1 201 OK\r\ncontent-length: 9\r\n\r\nab', 201],
    ['a 204 that claims a body', 'HTTP/1.1 204 Done\r\ncontent-length: 5\r\n\r\n', 204],
  ])('makes sense of %s', async (_name, bytes, expected) => {
    const a = await serve((response) => response.socket.end(bytes));
    const { response, error } = await setUp().call(a.origin);
    expect(error?.kind ?? response.status).toBe(expected);
  });

  it('names a refused connection', async () => {
    const a = await serve();
    await a.stop();
    const { error } = await setUp().call(a.origin);
    expect(error).toEqual({ kind: 'refused', message: 'connection refused' });
  });

  it('ends when the transport closes, as do later ones', async () => {
    const a = await serve((response, _request, number) => number === 1 && response.end());
    const { call, transport } = setUp();
    await call(a.origin);
    const pending = call(a.origin);
    await waitFor(() => a.requests.length === 2);
    await transport.close();
    const error = { kind: 'reset', message: 'QueuePro is shutting down' };
    expect([await pending, await call(a.origin)]).toEqual([{ error }, { error }]);
    expect(a.requests).toHaveLength(2);
  });
});

describe('the deadline', () => {
  it('ends a dripping answer and closes its socket', async () => {
    const a = await serve((response) => {
      const drip = setInterval(() => response.write('x'), 20);
      response.on('close', () => clearInterval(drip));
    });
    const { error } = await setUp().call(a.origin, { timeoutMs: 500 });
    expect(error).toEqual({ kind: 'timeout', message: 'no answer within 500ms' });
    await waitFor(() => a.openSockets() === 0);
  });

  it('ends a handshake that never finishes and closes its socket', async () => {
    const a = await serve();
    a.server.removeAllListeners('connection').on('connection', (socket) => {
      a.sockets.push(socket.resume().on('end', () => socket.destroy()));
    });
    const { error } = await setUp().call(`https://127.0.0.1:${a.port}`, { timeoutMs: 500 });
    expect(error.kind).toBe('timeout');
    await waitFor(() => a.openSockets() === 0);
  });
});

describe('name lookup', () => {
  it('asks once for a name that hangs, while other names work', async () => {
    const a = await serve();
    const asked = [];
    const lookup = (host) => {
      asked.push(host);
      return host === 'hangs.test' ? new Promise(() => {}) : toLoopback();
    };
    const { call } = setUp({ lookup });
    const hanging = [1, 2, 3].map(() => call(`http://hangs.test:${a.port}`, { timeoutMs: 100 }));
    expect((await call(`http://works.test:${a.port}`)).response.status).toBe(200);
    for (const { error } of await Promise.all(hanging)) expect(error.kind).toBe('timeout');
    expect(asked).toEqual(['hangs.test', 'works.test']);
  });

  it('uses the last addresses of a name while the resolver is stuck', async () => {
    const answers = [toLoopback(), new Promise(() => {})];
    const resolver = new Resolver(() => answers.shift());
    const first = await resolver.resolve('a.test');
    expect(await resolver.resolve('a.test')).toEqual(first);
    expect(answers).toEqual([]);
  });

  it('names a host that does not exist', async () => {
    const { call } = setUp({ lookup: () => Promise.reject({ code: 'ENOTFOUND' }) });
    const { error } = await call('http://gone.test');
    expect(error).toEqual({ kind: 'dns', message: 'gone.test does not resolve (ENOTFOUND)' });
  });
});

describe('a response body', () => {
  it.each([
    ['gzip', gzipSync],
    ['deflate', deflateSync],
    ['deflate', deflateRawSync],
    ['br', brotliCompressSync],
  ])('is decoded from %s, and cut after decoding', async (encoding, compress) => {
    const a = await serve(encoded(encoding, compress('x'.repeat(1000))));
    const whole = (await setUp({ maxResponseBytes: 1000 }).call(a.origin)).response;
    expect(whole).toMatchObject({ text: 'x'.repeat(1000), truncated: false });
    expect(whole.headers['content-encoding']).toBeUndefined();
    const cut = (await setUp({ maxResponseBytes: 999 }).call(a.origin)).response;
    expect(cut).toMatchObject({ text: 'x'.repeat(999), truncated: true });
  });

  it.each([
    ['plain', 'identity', Buffer.alloc(50_000), 100_000],
    ['highly compressed', 'gzip', gzipSync(Buffer.alloc(20_000_000)), 100_000],
    ['incompressible', 'gzip', gzipSync(randomBytes(50_000)), 100_000],
    ['empty once decoded', 'gzip', Buffer.concat(Array(999).fill(gzipSync(''))), 0],
  ])('that is endless and %s stops at the limit', async (_name, encoding, chunk, size) => {
    const a = await serve((response) =>
      pour(response.setHeader('content-encoding', encoding), chunk),
    );
    const { response } = await setUp({ maxResponseBytes: 100_000 }).call(a.origin);
    expect([response.body.length, response.truncated]).toEqual([size, true]);
    await waitFor(() => a.openSockets() === 0);
  });

  it('arrives whole from many chunks', async () => {
    const parts = Array.from({ length: 500 }, (_, size) => randomBytes(size + 1));
    const a = await serve((response) => {
      for (const part of parts) response.write(part);
      response.end();
    });
    expect((await setUp().call(a.origin)).response.body.equals(Buffer.concat(parts))).toBe(true);
  });

  it('that is damaged fails, and one that is absent does not', async () => {
    const a = await serve(encoded('gzip', gzipSync('some text').subarray(0, 14)));
    const { call } = setUp();
    expect((await call(a.origin)).error.message).toBe('response body is not valid gzip');
    expect((await call(a.origin, { method: 'HEAD' })).response.status).toBe(200);
  });
});

describe('connections', () => {
  it('are reused', async () => {
    const a = await serve();
    const { call } = setUp();
    for (let round = 0; round < 3; round++) await Promise.all([call(a.origin), call(a.origin)]);
    expect([a.requests.length, a.sockets.length]).toEqual([6, 2]);
  });

  it('outlast a 100 Continue that nobody asked for', async () => {
    const a = await serve((response) => response.writeContinue(() => response.end('OK')));
    const { call } = setUp();
    const answers = [await call(a.origin), await call(a.origin)];
    expect(answers.map(({ response }) => response.text)).toEqual(['OK', 'OK']);
    expect([a.requests.length, a.sockets.length]).toEqual([2, 1]);
  });

  it('that the server closed while idle cost no try', async () => {
    const a = await serve();
    const { call } = setUp();
    for (let round = 0; round < 20; round++) {
      expect((await call(a.origin)).response?.status).toBe(200);
      a.sockets.at(-1).destroy();
    }
    expect(a.requests).toHaveLength(20);
  });

  it('that are reused and close as the request arrives are replaced once', async () => {
    const a = await serve((response, _request, number) =>
      [1, 3].includes(number) ? response.end('OK') : response.socket.resetAndDestroy(),
    );
    const { call } = setUp();
    await call(a.origin);
    expect((await call(a.origin)).response.text).toBe('OK');
    expect((await call(a.origin)).error.kind).toBe('reset');
    expect(a.requests).toHaveLength(5);
  });

  it('that break once the answer has begun are not replaced', async () => {
    const a = await serve((response, _request, number) =>
      number === 1 ? response.end() : response.socket.end('HTTP/1.1 20'),
    );
    const { call } = setUp();
    await call(a.origin);
    expect((await call(a.origin)).error.kind).toBe('reset');
    expect(a.requests).toHaveLength(2);
  });

  it('that are fresh and reset each cost a try', async () => {
    const a = await serve((response, _request, number) =>
      number <= 2 ? response.socket.resetAndDestroy() : response.end('OK'),
    );
    const { call } = setUp();
    const tries = [await call(a.origin), await call(a.origin), await call(a.origin)];
    expect(tries.map(({ error }) => error?.kind)).toEqual(['reset', 'reset', undefined]);
    expect(a.requests).toHaveLength(3);
  });

  it('stay bounded over many hosts', async () => {
    const a = await serve();
    const guard = new EgressGuard({ allow: [], deny: [] });
    const pool = new ConnectionPool(new Dialer(guard, new Resolver(toLoopback), {}), 5);
    afterTest(() => pool.close());
    const limits = { timeoutMs: 30_000, spentMs: 0, maxResponseBytes: 10 };
    for (let host = 0; host < 30; host++) {
      const request = callTo(`http://host-${host}.test:${a.port}`, limits);
      await new Promise((resolve) => new Exchange(request, pool, resolve).start('any'));
    }
    expect(a.sockets).toHaveLength(30);
    await waitFor(() => a.openSockets() === 5, { timeoutMs: 3000 });
  });
});
