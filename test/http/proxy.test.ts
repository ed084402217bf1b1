import { connect } from 'node:net';
import { proxyChooser } from '../../src/http/proxy.js';
import { makeCertificates } from '../support/certificates.js';
import { waitFor } from '../support/wait-for.js';
import { afterTest, serve, setUp } from './fixtures.js';

const { ca, server: serverTls } = makeCertificates();
const LOGIN = `Basic ${btoa('me:p@ss')}`;

/** Answers plain requests itself, and joins every tunnel to `target`. */
async function serveProxy(target?) {
  const proxy = await serve((response) => response.end('from the proxy'));
  const tunnels = [];
  proxy.server.on('connect', (request, socket) => {
    tunnels.push(request.url);
    socket.on('error', () => {});
    if (!target) return socket.resume().on('end', () => socket.destroy());
    if (request.headers['proxy-authorization'] !== LOGIN) {
      return socket.end('HTTP/1.1 407 Who\r\n\r\n');
    }
    const onward = connect(target.port, '127.0.0.1').on('error', () => {});
    afterTest(() => onward.destroy());
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    socket.pipe(onward).pipe(socket);
  });
  return { ...proxy, tunnels, url: `http://me:p%40ss@127.0.0.1:${proxy.port}` };
}

describe('a proxy', () => {
  it('is sent http requests by name, even one that only it can resolve', async () => {
    const proxy = await serveProxy();
    const lookup = () => Promise.reject({ code: 'ENOTFOUND' });
    const { call } = setUp({ proxy: { httpProxy: proxy.url }, lookup });
    expect((await call('http://partner.test', { path: '/m?x=1' })).response.status).toBe(200);
    const [{ url, headers }] = proxy.requests;
    expect(url).toBe('http://partner.test/m?x=1');
    expect(headers).toMatchObject({ host: 'partner.test', 'proxy-authorization': LOGIN });
  });

  it('tunnels https, and its password does not reach the target', async () => {
    const a = await serve(undefined, serverTls);
    const proxy = await serveProxy(a);
    const origin = `https://localhost:${a.port}`;
    const credentials = { partner: { origins: [origin], tls: { ca } } };
    const { call } = setUp({ proxy: { httpsProxy: proxy.url }, credentials });
    await call(origin, { credential: 'partner' });
    expect((await call(origin, { credential: 'partner' })).response.text).toBe('OK');
    expect(proxy.tunnels).toEqual([`localhost:${a.port}`]);
    expect(a.requests[0].headers['proxy-authorization']).toBeUndefined();
  });

  it('is named when it refuses a tunnel', async () => {
    const a = await serve();
    const proxy = await serveProxy(a);
    const { call } = setUp({ proxy: { httpsProxy: proxy.origin } });
    const { error } = await call(`https://partner.test:${a.port}`);
    expect(error).toEqual({ kind: 'refused', message: 'proxy: CONNECT answered 407' });
  });

  it('that never answers is left at the deadline', async () => {
    const proxy = await serveProxy();
    const { call } = setUp({ proxy: { httpsProxy: proxy.url } });
    expect((await call('https://partner.test', { timeoutMs: 500 })).error.kind).toBe('timeout');
    await waitFor(() => proxy.openSockets() === 0);
  });

  it.each([['private'], ['partner.test']])('is no way around a denial of %s', async (rule) => {
    const proxy = await serveProxy();
    const { call } = setUp({ proxy: { httpProxy: proxy.url }, egress: { deny: [rule] } });
    expect((await call(`http://partner.test:${proxy.port}`)).error.kind).toBe('denied');
    expect(proxy.sockets).toHaveLength(0);
  });

  it('is given the checked address when addresses are denied', async () => {
    const a = await serve();
    const proxy = await serveProxy(a);
    const egress = { deny: ['private'], allow: ['partner.test'] };
    await setUp({ proxy: { httpProxy: proxy.url }, egress }).call(`http://partner.test:${a.port}`);
    expect(proxy.tunnels).toEqual([`127.0.0.1:${a.port}`]);
    expect(a.requests[0].headers.host).toBe(`partner.test:${a.port}`);
  });

  it.each([
    ['*', 'a.test', true],
    ['b.test, a.test', 'api.a.test', true],
    ['.a.test', 'a.test', true],
    ['a.test', 'banana.test', false],
    ['a.test:80', 'a.test', true],
    ['a.test:81', 'a.test', false],
    ['10.0.0.0/8', '10.1.1.1', true],
    ['::1', '::1', true],
    ['[::1]:80', '::1', true],
  ])('with NO_PROXY=%s is bypassed for %s: %s', (noProxy, host, bypassed) => {
    const proxyFor = proxyChooser({ httpProxy: 'http://proxy.test:3128', noProxy });
    expect(proxyFor({ secure: false, host, port: 80 }) === undefined).toBe(bypassed);
  });
});
