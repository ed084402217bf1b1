import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';

export function answerJson(response, body = '{"ok":true}', status = 200) {
  response.writeHead(status, { 'content-type': 'application/json' }).end(body);
}

/**
 * A partner on loopback that records its calls. `answer(response, call, count)` may leave the
 * response open to hang; `target.answer` can be replaced at any time.
 */
export async function startTarget(answer = (response) => answerJson(response)) {
  const server = createServer((request, response) => {
    const { method, url, headers } = request;
    buffer(request).then(
      (bytes) => {
        const call = { method, url, headers, body: bytes.toString(), at: Date.now() };
        target.answer(response, call, target.calls.push(call));
      },
      () => response.destroy(),
    );
  });
  await once(server.listen({ port: 0, host: '127.0.0.1', backlog: 4096 }), 'listening');
  const target = {
    url: `http://127.0.0.1:${server.address().port}`,
    calls: [],
    answer,
    async close() {
      if (!server.listening) return;
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
  return target;
}
