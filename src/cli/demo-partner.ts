import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';

export interface DemoPartner {
  readonly url: string;
  /** The statuses answered so far, by path. */
  readonly answers: Map<string, number[]>;
  close(): void;
}

/** The last status of each list repeats. */
const SCRIPT: Record<string, number[]> = {
  '/members': [503, 503, 200],
  '/hooks/member': [200],
  '/invoices': [500],
};

/** A flaky partner on a free loopback port. */
export async function startDemoPartner(): Promise<DemoPartner> {
  const answers = new Map<string, number[]>();
  const server = createServer((request, response) => {
    const path = request.resume().url ?? '';
    const earlier = answers.get(path) ?? [];
    const status = SCRIPT[path]?.[earlier.length] ?? SCRIPT[path]?.at(-1) ?? 404;
    answers.set(path, [...earlier, status]);
    response.writeHead(status, { 'content-type': 'application/json' });
    response.end(status === 200 ? '{"status":"ACTIVE"}' : '{"error":"try later"}');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  return {
    url: `http://127.0.0.1:${port}`,
    answers,
    close: () => server.close().closeAllConnections(),
  };
}
