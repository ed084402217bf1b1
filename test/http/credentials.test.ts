import { Webhook } from 'standardwebhooks';
import { isSigningSecret } from '../../src/http/signing.js';
import { makeCertificates } from '../support/certificates.js';
import { waitFor } from '../support/wait-for.js';
import { callTo, serve, setUp } from './fixtures.js';

const bearer = { type: 'bearer', token: 'tok' };

function withCredential(origin, credential, options = {}) {
  const credentials = { partner: { origins: [origin], ...credential } };
  const { call, caller, http } = setUp({ credentials, ...options });
  return {
    call,
    caller,
    http,
    callNamed: (fields = {}) => call(origin, { credential: 'partner', ...fields }),
    secrets: () => caller.secrets(callTo(origin, { credential: 'partner' })),
  };
}

describe('a named credential', () => {
  it.each([
    [{ type: 'basic', username: 'u', password: 'p:w' }, 'authorization', 'Basic dTpwOnc=', 'p:w'],
    [bearer, 'authorization', 'Bearer tok', 'tok'],
    [{ type: 'api_key', header: 'X-Api-Key', value: 'key' }, 'x-api-key', 'key', 'key'],
  ])('%j sets its header and declares its secret', async (authentication, name, value, secret) => {
    const a = await serve();
    const { callNamed, secrets, caller } = withCredential(a.origin, { authentication });
    await callNamed({ headers: { [name]: 'from the job' } });
    expect(a.requests[0].headers[name]).toBe(value);
    expect(secrets()).toContain(secret);
    expect(caller.secrets(callTo(a.origin))).toEqual([]);
  });

  it('goes to no other origin, even at the wish of an interceptor', async () => {
    const [a, b] = [await serve(), await serve()];
    const { call, callNamed, http } = withCredential(a.origin, { authentication: bearer });
    const error = { kind: 'denied', message: `credential partner may not be sent to ${b.origin}` };
    expect(await call(b.origin, { credential: 'partner' })).toEqual({ error });
    http.interceptors.request.use((config) => ({ ...config, url: b.origin }));
    expect(await callNamed()).toEqual({ error });
    expect(b.sockets).toHaveLength(0);
  });

  it('of a host is used when a call brings none of its own', async () => {
    const a = await serve();
    const hostCredentials = new Map([[a.origin, 'partner']]);
    const { call } = withCredential(a.origin, { authentication: bearer }, { hostCredentials });
    await call(a.origin);
    await call(a.origin, { headers: { authorization: 'Own' } });
    expect(a.requests.map(({ headers }) => headers.authorization)).toEqual(['Bearer tok', 'Own']);
  });
});

describe('OAuth2', () => {
  const grant = (fields) => (response, _request, number) =>
    response.end(JSON.stringify({ access_token: `token-${number}`, ...fields }));

  async function start({ issue = grant({ expires_in: 3600 }), revoked = [], ...options } = {}) {
    const issuer = await serve(issue);
    const a = await serve((response, { headers }) =>
      response.writeHead(revoked.includes(headers.authorization.slice(7)) ? 401 : 200).end(),
    );
    const client = { clientId: 'id', clientSecret: 's+cret', clientAuth: 'basic' };
    const tokenUrl = `${issuer.origin}/token`;
    const authentication = { type: 'oauth2', tokenUrl, ...client, ...options };
    const partner = withCredential(a.origin, { authentication });
    const statusesOf = (count) =>
      Promise.all(
        Array.from({ length: count }, async () => (await partner.callNamed()).response.status),
      );
    return { issuer, a, statusesOf, ...partner };
  }

  it('gets one token for all waiting calls, and keeps it', async () => {
    const { issuer, statusesOf } = await start({ scope: 'read write' });
    expect([...(await statusesOf(20)), ...(await statusesOf(1))]).toEqual(Array(21).fill(200));
    expect(issuer.requests).toHaveLength(1);
    const [{ body, headers }] = issuer.requests;
    expect(String(body)).toBe('grant_type=client_credentials&scope=read+write');
    expect(headers.authorization).toBe(`Basic ${btoa('id:s%2Bcret')}`);
  });

  it('can put the client in the body', async () => {
    const { issuer, callNamed } = await start({ clientAuth: 'body', audience: 'api' });
    await callNamed();
    const [{ body, headers }] = issuer.requests;
    expect(String(body)).toMatch(/&audience=api&client_id=id&client_secret=s%2Bcret$/);
    expect(headers.authorization).toBeUndefined();
  });

  it('renews once for all the calls that got a 401, and repeats them', async () => {
    const { issuer, statusesOf, secrets } = await start({ revoked: ['token-1'] });
    expect(await statusesOf(20)).toEqual(Array(20).fill(200));
    expect(issuer.requests).toHaveLength(2);
    expect(secrets()).toEqual(['s+cret', 'token-2', 'token-1']);
  });

  it('repeats a call only once', async () => {
    const { a, statusesOf } = await start({ revoked: ['token-1', 'token-2'] });
    expect(await statusesOf(1)).toEqual([401]);
    expect(a.requests).toHaveLength(2);
  });

  it('renews a token that expires', async () => {
    const { a, callNamed } = await start({ issue: grant({ expires_in: '0.2' }) });
    await waitFor(async () => (await callNamed()) && a.requests.length > 1 && lastToken(a) > 1);
    expect(a.requests[0].headers.authorization).toBe('Bearer token-1');
  });

  const lastToken = (a) => Number(a.requests.at(-1).headers.authorization.split('-')[1]);

  it.each([
    [401, '{"error":"invalid_client","echo":"s+cret"}', 'status 401 (invalid_client)'],
    [200, '<html>s+cret', 'its answer has no usable access_token'],
  ])('reports a %i without a token, and asks again next time', async (status, body, cause) => {
    const issue = (response) => response.writeHead(status).end(body);
    const { issuer, a, callNamed } = await start({ issue });
    const error = { kind: 'credential', message: `no token from the token endpoint: ${cause}` };
    expect([await callNamed(), await callNamed()]).toEqual([{ error }, { error }]);
    expect([issuer.requests.length, a.requests.length]).toEqual([2, 0]);
  });

  it("waits for a token no longer than the call's timeout", async () => {
    const { callNamed } = await start({ issue: () => {} });
    expect((await callNamed({ timeoutMs: 100 })).error.message).toMatch(/token.*within 100ms/);
  });
});

describe('TLS', () => {
  const { ca, server, client } = makeCertificates();
  const mutual = { ...server, ca, requestCert: true };

  it('presents a client certificate, on connections that no other call shares', async () => {
    const a = await serve(
      (response, { socket }) => response.end(socket.getPeerCertificate().subject.CN),
      mutual,
    );
    const { call, callNamed } = withCredential(a.origin, { tls: { ca, ...client } });
    expect((await callNamed()).response.text).toBe('queuepro-client');
    expect((await call(a.origin)).error.kind).toBe('tls');
  });

  it('says when the server wants a client certificate', async () => {
    const a = await serve(undefined, mutual);
    const { error } = await withCredential(a.origin, { tls: { ca } }).callNamed();
    expect(error).toEqual({ kind: 'tls', message: expect.stringMatching(/certificate required/) });
  });

  it('refuses a certificate for another name, every time', async () => {
    const a = await serve(undefined, server);
    const { callNamed } = withCredential(`https://other.test:${a.port}`, { tls: { ca } });
    for (const { error } of [await callNamed(), await callNamed()]) {
      expect(error.message).toMatch(/not in the cert's altnames/);
    }
    expect(a.requests).toHaveLength(0);
  });

  it('resumes a session on a new connection', async () => {
    const a = await serve(
      (response, { socket }) =>
        response.setHeader('connection', 'close').end(String(socket.isSessionReused())),
      server,
    );
    const { callNamed } = withCredential(a.origin, { tls: { ca } });
    expect((await callNamed()).response.text).toBe('false');
    expect((await callNamed()).response.text).toBe('true');
  });

  it("names the credential whose key is not its certificate's", () => {
    const tls = { cert: client.cert, key: server.key };
    expect(() => withCredential('https://a.test', { tls })).toThrow(/^credentials.partner.tls: /);
  });
});

describe('signing', () => {
  const secrets = ['new', 'old'].map((word) => `whsec_${btoa(word.repeat(8))}`);

  it('verifies under each secret of a rotation, and under no other', async () => {
    const a = await serve();
    await setUp({ signingSecrets: secrets }).call(a.origin, { body: Buffer.from('{"a":"ක"}') });
    const [{ body, headers }] = a.requests;
    expect(headers['webhook-id']).toBe('job-1');
    for (const secret of secrets) {
      expect(new Webhook(secret).verify(body, headers)).toEqual({ a: 'ක' });
    }
    expect(() => new Webhook(`whsec_${btoa('x'.repeat(24))}`).verify(body, headers)).toThrow();
  });

  it('covers the body as an interceptor left it', async () => {
    const a = await serve();
    const { call, http } = setUp({ signingSecrets: secrets });
    http.interceptors.request.use((config) => ({ ...config, data: { changed: true } }));
    await call(a.origin, { body: Buffer.from('{}') });
    const [{ body, headers }] = a.requests;
    expect(new Webhook(secrets[0]).verify(body, headers)).toEqual({ changed: true });
  });

  it('takes only whsec_ and base64 as a secret', () => {
    const mistakes = ['', 'whsec_', 'c2VjcmV0', 'whsec_not base64', 'whsec_a'];
    expect([...secrets, ...mistakes].filter(isSigningSecret)).toEqual(secrets);
  });
});
