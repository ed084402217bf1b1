import { refusalOf } from '../../src/api/access.js';
import { serve } from './client.js';

const open = { host: '127.0.0.1' };
const exposed = { host: '0.0.0.0' };
const locked = { host: '0.0.0.0', token: 'sesame', metricsToken: 'scrape' };
const bearer = (token) => ({ host: 'queue.example', authorization: `Bearer ${token}` });

test.each([
  [open, undefined, { host: 'localhost:7420' }, undefined],
  [open, undefined, { host: '[::1]:7420' }, undefined],
  [open, undefined, { host: 'localhost:7420', origin: 'http://localhost:7420' }, undefined],
  [open, undefined, { host: 'localhost:7420', origin: 'http://localhost:3000' }, 403],
  [open, undefined, { host: 'localhost:7420', origin: 'null' }, 403],
  [open, undefined, { host: 'other.example', 'sec-fetch-site': 'same-origin' }, 403],
  [open, undefined, { host: 'localhost.other.example' }, 403],
  [open, undefined, { host: '127.0.0.1.other.example' }, 403],
  [open, undefined, bearer('undefined'), 403],
  [open, 'static', { host: 'other.example' }, 403],
  [open, 'probe', { host: 'other.example' }, undefined],
  [exposed, undefined, { host: 'localhost' }, 403],
  [exposed, 'static', { host: 'localhost' }, 403],
  [exposed, 'metrics', { host: 'localhost' }, 403],
  [exposed, 'probe', { host: 'queue.example' }, undefined],
  [{ ...exposed, metricsToken: 'scrape' }, 'metrics', bearer('scrape'), undefined],
  [locked, undefined, { host: 'localhost' }, 401],
  [locked, undefined, bearer('sesam'), 401],
  [locked, undefined, bearer('scrape'), 401],
  [locked, undefined, bearer('sesame'), undefined],
  [locked, undefined, { ...bearer('sesame'), origin: 'https://other.example' }, 403],
  [locked, undefined, { ...bearer('sesame'), origin: 'https://queue.example' }, undefined],
  [locked, 'static', { host: 'queue.example' }, undefined],
  [locked, 'metrics', { host: 'queue.example' }, 401],
  [locked, 'metrics', bearer('scrape'), undefined],
  [locked, 'metrics', bearer('sesame'), undefined],
])('server %j, level %s, headers %j: refused with %s', (server, level, headers, status) => {
  expect(refusalOf({ headers }, server, level)?.status).toBe(status);
});

test('with a token set, only the probes answer without it', async () => {
  const app = await serve('embedded', { config: { server: { token: 'sesame' } } });
  for (const path of ['/consumers', '/consumers/test/dead', '/openapi.json']) {
    expect(await app.get(path)).toMatchObject({
      status: 401,
      headers: { 'www-authenticate': 'Bearer', 'x-content-type-options': 'nosniff' },
    });
    expect((await app.get(path, bearer('sesame'))).status).toBe(200);
  }
  expect((await app.get('/ping', { host: 'queue.example' })).status).toBe(200);
});

test("another site's page stores nothing", async () => {
  const app = await serve('embedded', { consumer: { consume: false } });
  for (const headers of [{ origin: 'https://other.example' }, { host: 'other.example' }]) {
    const answer = await app.post('/consumers/test/jobs', { url: 'http://a.invalid' }, headers);
    expect(answer.status).toBe(403);
  }
  expect(await app.messagesIn(app.queues.api)).toEqual([]);
});
