import { Webhook } from 'standardwebhooks';
import { showJob } from '../../src/job/redact.js';
import { startApp, target } from '../support/app.js';
import { answerJson } from '../support/target.js';

const SIGNING_SECRET = `whsec_${Buffer.alloc(32, 7).toString('base64')}`;

test("a host's OAuth2 credential and the signature reach the partner, and not the result", async () => {
  const login = await target((response, _call, count) =>
    answerJson(response, `{"access_token":"token-number-${count}"}`),
  );
  const a = await target((response, { headers }, count) =>
    answerJson(response, JSON.stringify(headers.authorization), count === 1 ? 401 : 200),
  );
  const app = await startApp('embedded', {
    config: { credentials: { crm: { token_url: login.url, client_id: 'c', client_secret: 's' } } },
    consumer: { signing_secret: SIGNING_SECRET, hosts: { [a.url]: { credential: 'crm' } } },
  });
  await app.publish({ url: a.url, body: { plan: 'gold' } });

  expect(await app.results()).toMatchObject([{ tries: 1, response: { body: 'Bearer [hidden]' } }]);
  const { body, headers } = a.calls[1];
  expect(headers.authorization).toBe('Bearer token-number-2');
  expect(new Webhook(SIGNING_SECRET).verify(body, headers)).toEqual({ plan: 'gold' });
});

test("an echo of a named key without its scheme, or of the proxy's password, is hidden", async () => {
  const proxy = await target((response, { headers }) =>
    response.end(
      `${headers.authorization.slice('Token '.length)} ${headers['proxy-authorization']}`,
    ),
  );
  const partner = await target();
  const crm = { origins: partner.url, header: 'Authorization', value: 'Token key-12345678' };
  process.env.HTTP_PROXY = proxy.url.replace('//', '//me:proxy-password@');
  const app = await startApp('embedded', { config: { credentials: { crm } } }).finally(
    () => delete process.env.HTTP_PROXY,
  );
  await app.publish({ url: partner.url, credential: 'crm' });
  expect(await app.results()).toMatchObject([{ response: { body: '[hidden] Basic [hidden]' } }]);
});

test('an echo of a named key with a space in it is hidden whole', async () => {
  const partner = await target((response, { headers }) => response.end(headers['x-api-key']));
  const crm = { origins: partner.url, header: 'X-Api-Key', value: 'first-half second-half' };
  const app = await startApp('embedded', { config: { credentials: { crm } } });
  await app.publish({ url: partner.url, credential: 'crm' });
  expect(await app.results()).toMatchObject([{ response: { body: '[hidden]' } }]);
});

test('an error page that echoes the query and the body leaves no secret in the history', async () => {
  const a = await target((response) => response.writeHead(400).end('bad k-123456 or pw-123456'));
  const app = await startApp('embedded', { consumer: { max_tries: 1 } });
  await app.publish({
    url: `${a.url}?code=k-123456&mode=bad`,
    body: { account: { authentication: 'svc:pw-123456' } },
  });
  const [{ headers }] = await app.deadLetters();
  expect(JSON.parse(headers['x-queuepro-history'])[0].response).toBe('bad [hidden] or [hidden]');
});

const FORM = { 'content-type': 'application/x-www-form-urlencoded' };

test.each([
  ['members with secret names', { body: { password: 'correct hunter2', api_key: 'hunter2-key' } }],
  ['an object as authentication', { body: { a: { authentication: { pass: 'hunter2-pw' } } } }],
  ['JSON in a string', { body: { a: '{"password":"hunter2-pw"}' } }],
  ['a form', { headers: FORM, body: { client_secret: 'hunter2 &é', a: { password: 'hunter2!' } } }],
  ['a form as text', { headers: FORM, body: 'a=1&password=hunter2%21x' }],
])('a target that echoes %s leaves none in the history', async (_what, job) => {
  const a = await target((response, { body }) => response.writeHead(422).end(body));
  const app = await startApp('embedded', { consumer: { max_tries: 1 } });
  await app.publish({ url: a.url, ...job });
  const [{ headers }] = await app.deadLetters();
  expect(a.calls[0].body).toContain('hunter2');
  expect(headers['x-queuepro-history']).toContain('[hidden]');
  expect(headers['x-queuepro-history']).not.toContain('hunter2');
});

test('a result that is shown hides the echo of a key in its query', () => {
  const result = { url: 'https://a.example/?api_key=k-123456', response: { body: 'k-123456' } };
  expect(JSON.stringify(showJob(Buffer.from(JSON.stringify(result))))).not.toContain('k-123456');
});
