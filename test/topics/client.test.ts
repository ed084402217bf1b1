import { jest } from '@jest/globals';
import { connect } from '../../src/topics/browser.js';
import { afterTest, brokerConfig, startApp } from '../support/app.js';
import { waitFor } from '../support/wait-for.js';
import { ticketFor } from './socket.js';

const TOKEN = 'a-token-for-the-topics-tests';

function start({ broker = brokerConfig('embedded'), port = 0 } = {}) {
  const config = { broker, topics: ['chat', 'news'], server: { token: TOKEN, port } };
  return startApp('embedded', { serve: true, config });
}

async function open(url, options = { token: TOKEN }) {
  const [errors, statuses] = [[], []];
  const client = await connect(url, {
    onError: ({ message }) => errors.push(message),
    onStatus: (status) => statuses.push(status),
    ...options,
  });
  afterTest(() => client.close());
  return { client, errors, statuses };
}

test('each subscription has its own topics, noLocal and lifetime', async () => {
  const { url } = await start();
  const [{ client }, other] = [await open(url), await open(url)];
  const [all, foreign] = [[], []];
  const loud = await client.subscribe('chat', 'chat', (data) => all.push(data));
  await client.subscribe('chat', 'chat', (data) => foreign.push(data), true);
  const relay = await other.client.subscribe('chat', 'news', () => foreign.push('news'));
  await loud.sendMessage({ from: 'me' });
  await waitFor(() => all.length === 1);
  loud.disconnect();
  await relay.sendMessage('from the other');
  await waitFor(() => foreign.length === 1);
  expect({ all, foreign }).toEqual({ all: [{ from: 'me' }], foreign: ['from the other'] });
  await expect(loud.sendMessage(1)).rejects.toThrow('disconnected');
});

test('failures reach the caller, and a listener that throws harms nothing', async () => {
  const { url } = await start();
  await expect(connect(url)).rejects.toThrow('ticket is fresh');
  // Node's own WebSocket, like a browser's, does not tell the status.
  if (!globalThis.WebSocket) await expect(connect(url)).rejects.toThrow('401');
  const { client, errors, statuses } = await open(url);
  await expect(client.subscribe('chat', 'chta', () => {})).rejects.toThrow('got "chta"');
  const chat = await client.subscribe('chat', 'chat', () => {
    throw new Error('broken listener');
  });
  await expect(chat.sendMessage('x'.repeat(2_000_000))).rejects.toThrow('the limit is');
  await Promise.all([chat.sendMessage(1), chat.sendMessage(2)]);
  await waitFor(() => errors.filter((error) => error === 'broken listener').length === 2);
  client.close();
  await expect(client.subscribe('chat', 'chat', () => {})).rejects.toThrow('closed');
  expect(statuses).toEqual([]);
});

test('it comes back after a restart with a fresh ticket, and sends what waited', async () => {
  const first = await start();
  const { url } = first;
  const ticket = jest.fn(() => ticketFor(url, { topics: ['chat'] }, TOKEN));
  const { client, statuses } = await open(url, { ticket });
  const heard = [];
  const chat = await client.subscribe('chat', 'chat', (data) => heard.push(data));
  await first.nest.close();
  await waitFor(() => statuses.length > 0);
  const sent = chat.sendMessage('while away');

  await start({ broker: first.config.broker, port: Number(new URL(url).port) });
  await sent;
  await waitFor(() => heard.length > 0);
  expect(heard).toEqual(['while away']);
  expect(statuses).toEqual(['reconnecting', 'connected']);
  expect(ticket.mock.calls.length).toBeGreaterThan(1);
});

test('it keeps asking for its subscriptions while the broker is down', async () => {
  const first = await start();
  const { client, statuses, errors } = await open(first.url);
  const heard = [];
  const chat = await client.subscribe('chat', 'chat', (data) => heard.push(data));
  const listen = jest.spyOn(Object.getPrototypeOf(first.broker), 'listen');
  afterTest(() => listen.mockRestore());
  listen.mockRejectedValueOnce(new Error('down'));
  await first.nest.close();
  await start({ port: Number(new URL(first.url).port) });
  await waitFor(() => statuses.includes('connected'));
  await chat.sendMessage('back');
  expect(await waitFor(() => heard[0])).toBe('back');
  expect(errors).toContain('The broker is unavailable; try again later');
});
