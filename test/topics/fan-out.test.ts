import { once } from 'node:events';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { WebSocketServer } from 'ws';
import { Feed } from '../../src/topics/feed.js';
import { topicMessage } from '../../src/topics/message.js';
import { Peer } from '../../src/topics/peer.js';
import { Turns } from '../../src/topics/turns.js';
import { afterTest } from '../support/app.js';
import { waitFor } from '../support/wait-for.js';
import { openSocket } from './socket.js';

function feedWith(count, write) {
  const feed = new Feed('chat', new Turns());
  for (let index = 0; index < count; index++) {
    feed.subscribers.add({ clientId: String(index), echo: 'send', write });
  }
  return (text) => feed.hear(topicMessage('chat', Buffer.from(text)));
}

test('a fan-out is spread over turns, and all subscribers get the same bytes', async () => {
  const writes = [];
  const hear = feedWith(50, (frames) => {
    writes.push(frames);
    for (const until = performance.now() + 0.5; performance.now() < until;);
  });
  hear('1');
  hear('2');
  await nextTurn();
  expect(writes.length).toBeLessThan(4);
  await waitFor(() => writes.length === 50);
  expect(new Set(writes).size).toBe(1);
  expect(String(writes[0])).toMatch(/"data":1}.*"data":2}$/s);
});

test('subscribers are told of an oversized message and of a dropped backlog', async () => {
  const writes = [];
  const hear = feedWith(1, (frames) => writes.push(String(frames)));
  hear(Buffer.alloc(9 * 1024 * 1024));
  await waitFor(() => writes.length === 1);
  for (let count = 0; count < 4; count++) hear(Buffer.alloc(8 * 1024 * 1024));
  hear('"latest"');
  await waitFor(() => writes.length === 3);
  expect(writes).toEqual([
    expect.stringContaining('the limit is 8388608'),
    expect.stringContaining('Messages on chat were dropped'),
    expect.stringContaining('"data":"latest"'),
  ]);
});

test('a peer that does not answer pings is dropped, and one that does is kept', async () => {
  const server = new WebSocketServer({ host: '127.0.0.1', port: 0 });
  server.on('connection', (webSocket, { socket }) => new Peer(webSocket, socket, 500));
  await once(server, 'listening');
  afterTest(() => server.close());
  const url = `http://127.0.0.1:${server.address().port}`;
  const [alive, dead] = [await openSocket(url), await openSocket(url, { autoPong: false })];
  expect(await dead.closed).toBe(1006);
  await once(alive.socket, 'ping');
  expect(alive.socket.readyState).toBe(alive.socket.OPEN);
});
