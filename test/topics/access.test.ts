import { once } from 'node:events';
import { request } from 'node:http';
import { json } from 'node:stream/consumers';
import { admit } from '../../src/api/topics-access.js';
import { Tickets } from '../../src/topics/tickets.js';
import { startApp } from '../support/app.js';
import { waitFor } from '../support/wait-for.js';
import { bearer, openSocket, postTicket, ticketFor } from './socket.js';

const TOKEN = 'a-token-for-the-topics-tests';
const PAGE = 'https://app.example';

async function start(server = {}) {
  const config = { topics: ['chat', 'staff'], server: { allowed_origins: [PAGE], ...server } };
  return (await startApp('embedded', { serve: true, config })).url;
}

const statusOf = (url, options) =>
  openSocket(url, options).then(
    () => 101,
    ({ status }) => status,
  );

test('without a token, programs and allowed pages get in, and other pages do not', async () => {
  const url = await start();
  for (const origin of [undefined, url, PAGE]) expect(await statusOf(url, { origin })).toBe(101);
  for (const origin of ['https://other.example', 'null', 'http://127.0.0.1:1']) {
    expect(await statusOf(url, { origin })).toBe(403);
  }
  const rebound = { origin: 'http://other.example', headers: { host: 'other.example' } };
  const query = `?ticket=${await ticketFor(url, { topics: ['chat'] })}`;
  expect(await statusOf(url, { query })).toBe(101);
  expect(await statusOf(url, rebound)).toBe(403);
  expect(await statusOf(url, { ...rebound, query })).toBe(403);
});

test('without a token, a server beyond loopback admits nobody', async () => {
  const server = { host: '0.0.0.0', allowedOrigins: [] };
  const answer = await admit({ headers: { host: 'localhost' } }, null, server, new Tickets());
  expect(answer.status).toBe(403);
});

test('with a token, it takes the token in a header or a ticket of any such worker', async () => {
  const [url, twin] = [await start({ token: TOKEN }), await start({ token: TOKEN })];
  expect((await postTicket(url, { topics: ['chat'] })).status).toBe(401);
  const ticket = await ticketFor(twin, { topics: ['chat'] }, TOKEN);
  const query = `?ticket=${ticket}`;
  expect(await statusOf(url, bearer(TOKEN))).toBe(101);
  expect(await statusOf(url, { query, origin: PAGE })).toBe(101);
  expect(await statusOf(url, { query, origin: 'https://other.example' })).toBe(403);
  expect((await postTicket(url, { topics: ['chat'] }, ticket)).status).toBe(401);

  const claims = { topics: ['staff'], readOnly: false, expiresAtMs: Date.now() + 60_000 };
  const foreign = await new Tickets('another-token').issue(claims);
  const altered = ticket.split('.').with(1, foreign.split('.')[1]).join('.');
  expect(await statusOf(url, {})).toBe(401);
  expect(await statusOf(url, bearer('wrong'))).toBe(401);
  for (const wrong of ['', TOKEN, foreign, altered]) {
    expect(await statusOf(url, { query: `?ticket=${wrong}` })).toBe(401);
  }
});

test('a ticket reaches only its topics, may be read-only, and expires', async () => {
  const url = await start({ token: TOKEN });
  const ticket = await ticketFor(url, { topics: ['chat'], read_only: true }, TOKEN);
  const { ask } = await openSocket(url, { query: `?ticket=${ticket}` });
  expect((await ask({ type: 'subscribe', topic: 'chat' })).type).toBe('subscribed');
  expect((await ask({ type: 'subscribe', topic: 'staff' })).message).toMatch(/ticket's topics/);
  expect((await ask({ type: 'publish', topic: 'chat', data: 1 })).message).toMatch(/read-only/);

  const brief = await (await postTicket(url, { topics: ['chat'], ttl: '1s' }, TOKEN)).json();
  await waitFor(() => Date.now() > Date.parse(brief.expires_at));
  expect(await statusOf(url, { query: `?ticket=${brief.ticket}` })).toBe(401);
});

test('a bad request for a ticket is told which field is wrong', async () => {
  const url = await start();
  for (const [body, expected] of [
    ['{', 'JSON'],
    [{ topics: [] }, 'topics:'],
    [{ topics: ['chta'] }, 'got "chta"'],
    [{ topics: ['chat'], ttl: 60 }, 'ttl:'],
    [{ topics: ['chat'], ttl: '2h' }, 'ttl:'],
    [{ topics: ['chat'], read_only: 'yes' }, 'read_only:'],
    [{ topics: ['chat'], readonly: true }, '"readonly"'],
  ]) {
    const response = await postTicket(url, body);
    expect(response.status).toBe(400);
    expect(JSON.stringify(await response.json())).toContain(JSON.stringify(expected).slice(1, -1));
  }
});

test('an API call that offers an upgrade to HTTP/2 is served as usual', async () => {
  const url = await start();
  const headers = { connection: 'Upgrade', upgrade: 'h2c', 'content-type': 'application/json' };
  for (let round = 0; round < 2; round++) {
    const call = request(`${url}/topics/tickets`, { method: 'POST', headers });
    const [response] = await once(call.end('{"topics":["chat"]}'), 'response');
    expect(await json(response)).toHaveProperty('ticket');
  }
});
