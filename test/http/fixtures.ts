import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { buffer } from 'node:stream/consumers';
import { afterEach } from '@jest/globals';
import { AxiosHandle } from '../../src/http/axios-handle.js';
import { HttpCaller } from '../../src/http/caller.js';
import { Credential } from '../../src/http/credential.js';
import { Transport } from '../../src/http/transport.js';

const cleanups = [];
afterEach(() => Promise.all(cleanups.splice(0).map((cleanup) => cleanup())));

export const afterTest = (cleanup) => cleanups.push(cleanup);

/** A loopback server that records its requests and sockets. `answer` gets the request's number. */
export async function serve(answer = (response) => response.end('OK'), tls?) {
  const requests = [];
  const sockets = [];
  const server = tls ? createTlsServer(tls) : createServer();
  server.on('connection', (socket) => sockets.push(socket));
  server.on('request', async (request, response) => {
    request.body = await buffer(request).catch(() => undefined);
    answer(response, request, requests.push(request));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const stop = () => {
    sockets.forEach((socket) => socket.destroy());
    return new Promise((resolve) => server.close(resolve));
  };
  afterTest(stop);
  const { port } = server.address();
  const origin = `${tls ? 'https' : 'http'}://127.0.0.1:${port}`;
  const openSockets = () => sockets.filter((socket) => !socket.destroyed).length;
  return { server, port, origin, requests, sockets, openSockets, stop };
}

export const toLoopback = async () => [{ address: '127.0.0.1', family: 4 }];

export function callTo(origin, fields = {}) {
  const call = { path: '/', method: 'POST', headers: {}, body: undefined, credential: undefined };
  return { origin, ...call, ...fields };
}

/** A caller on a real transport, for which every name resolves to loopback. */
export function setUp({
  egress = {},
  proxy = {},
  credentials = {},
  lookup = toLoopback,
  ...rules
} = {}) {
  const transport = new Transport(
    { egress: { allow: [], deny: [], ...egress }, proxy, credentials: new Map() },
    lookup,
  );
  afterTest(() => transport.close());
  const named = Object.entries(credentials).map(([name, options]) => [
    name,
    new Credential(name, options, transport),
  ]);
  const defaults = { timeoutMs: 30_000, maxResponseBytes: 1 << 20, signingSecrets: [] };
  const options = { ...defaults, hostCredentials: new Map(), ...rules };
  const handle = new AxiosHandle();
  const caller = new HttpCaller(transport, options, new Map(named), [], handle);
  const call = (origin, { timeoutMs = 30_000, idempotencyKey = 'job-1', ...fields } = {}) =>
    caller.call(callTo(origin, fields), { idempotencyKey, timeoutMs });
  return { transport, caller, http: handle.instance, call };
}
