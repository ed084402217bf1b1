import { once } from 'node:events';
import { createServer } from 'node:http';

/** Long enough that a fault finds calls in flight. */
const LATENCY_MS = 20;

/**
 * One job in five fails or waits. Most failures are 4xx, which do not make a worker back off from
 * the host when only retries are left.
 */
export function planJob(random) {
  const dice = random();
  if (dice < 0.02) return { doomed: true };
  if (dice < 0.08) return { answers: [503] };
  if (dice < 0.12) return { answers: [503, 409] };
  if (dice < 0.16) return { callbackAnswers: [503] };
  if (dice < 0.2) return { delay: `${Math.ceil(random() * 2000)}ms` };
  return {};
}

/** Answers each job as its entry in the ledger says, and notes what it hears. */
export async function startPartner(ledger) {
  const server = createServer((request, response) => {
    const entry = ledger.find(request.headers['idempotency-key']);
    const status = STAGES[request.url](entry);
    request.resume();
    setTimeout(() => response.writeHead(status).end('ok'), LATENCY_MS);
  });
  await once(server.listen({ port: 0, host: '127.0.0.1', backlog: 4096 }), 'listening');
  const url = `http://127.0.0.1:${server.address().port}`;
  return {
    jobOf: ({ id, delay }) => ({
      job_id: id,
      url: `${url}/call`,
      body: { plan: 'gold' },
      delay,
      callback_data: { url: `${url}/callback` },
      failure_callback: { url: `${url}/failure` },
    }),
    close: () => server.close().closeAllConnections(),
  };
}

const STAGES = {
  '/call'(entry) {
    entry.calls++;
    const status = entry.doomed ? 422 : (entry.answers.shift() ?? 200);
    if (status === 200) entry.goodCalls++;
    return status;
  },
  '/callback'(entry) {
    const status = entry.callbackAnswers.shift() ?? 200;
    if (status === 200) entry.goodCallbacks++;
    return status;
  },
  '/failure'(entry) {
    entry.failureCallbacks++;
    return 200;
  },
};
