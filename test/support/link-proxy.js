import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/** A TCP proxy in front of `targetUrl`. Its `url` is the same but for the host and port. */
export async function startLinkProxy(targetUrl) {
  const target = new URL(targetUrl);
  const sockets = new Set();
  let state = 'open';

  const track = (socket) => {
    sockets.add(socket);
    return socket.on('error', () => undefined).on('close', () => sockets.delete(socket));
  };
  const forward = (from, to) => {
    from.pipe(to);
    from.on('close', () => state === 'silent' || to.destroy());
  };
  const dropAll = () => sockets.forEach((socket) => socket.destroy());

  const server = createServer({ noDelay: true, allowHalfOpen: true }, (client) => {
    track(client);
    if (state === 'down') client.destroy();
    if (state !== 'open') return;
    const port = Number(target.port || 5672);
    const upstream = track(connect({ host: target.hostname, port, noDelay: true }));
    forward(client, upstream);
    forward(upstream, client);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');

  const url = new URL(targetUrl);
  url.host = `127.0.0.1:${server.address().port}`;
  return {
    url: url.href,
    openSockets: () => sockets.size,
    /** Drops every connection. New ones get through. */
    cut: dropAll,
    /** Drops every connection, and new ones too until `restore()`. */
    down() {
      state = 'down';
      dropAll();
    },
    /** Passes nothing either way and closes nothing, until `restore()`. */
    silence() {
      state = 'silent';
      sockets.forEach((socket) => socket.unpipe().pause());
    },
    /** Lets new connections through. Those that were silenced are dropped. */
    restore() {
      if (state === 'silent') dropAll();
      state = 'open';
    },
    async close() {
      dropAll();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}
