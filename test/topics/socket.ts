import { once } from 'node:events';
import { json } from 'node:stream/consumers';
import { WebSocket } from 'ws';
import { afterTest } from '../support/app.js';
import { waitFor } from '../support/wait-for.js';

/** A bare WebSocket client that records its frames. A refusal rejects with `status` and `message`. */
export async function openSocket(url, { query = '', ...options } = {}) {
  const socket = new WebSocket(`${url}/ws${query}`, options);
  const [texts, frames] = [[], []];
  socket.on('message', (data) => (texts.push(String(data)), frames.push(JSON.parse(data))));
  const closed = new Promise((resolve) => socket.on('close', resolve));
  const refused = once(socket, 'unexpected-response').then(async ([, response]) => {
    const { message } = await json(response);
    throw Object.assign(new Error(message), { status: response.statusCode });
  });
  await Promise.race([once(socket, 'open'), refused]);
  afterTest(() => socket.terminate());
  const data = () => frames.filter(({ type }) => type === 'message').map((frame) => frame.data);
  const send = (frame) => socket.send(typeof frame === 'string' ? frame : JSON.stringify(frame));
  return {
    socket,
    texts,
    frames,
    closed,
    send,
    data,
    /** Sends a frame and waits for the next one. */
    ask(frame) {
      const { length } = frames;
      send(frame);
      return waitFor(() => frames[length]);
    },
    heard: (count) => waitFor(() => data().length >= count && data()),
  };
}

export async function subscriber(url, topic, keys = {}) {
  const client = await openSocket(url);
  expect(await client.ask({ type: 'subscribe', topic, ...keys })).toEqual({
    type: 'subscribed',
    topic,
  });
  return client;
}

export function postTicket(url, body, token?) {
  return fetch(`${url}/topics/tickets`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...(token && bearer(token).headers) },
    body: typeof body === 'string' ? body : JSON.stringify(body),
  });
}

export async function ticketFor(url, body, token?) {
  return (await (await postTicket(url, body, token)).json()).ticket;
}

export function bearer(token) {
  return { headers: { authorization: `Bearer ${token}` } };
}
