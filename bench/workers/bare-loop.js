// No peer, but the most that amqplib and undici allow: the same messages and calls as QueuePro's,
// with no check, deadline, retry, redaction or log.
import amqp from 'amqplib';
import { Client } from 'undici';

const CONCURRENCY = 256;
const connect = () => amqp.connect(process.argv[2], { noDelay: true, highWaterMark: 256 * 1024 });
const jobs = await (await connect()).createChannel();
const results = await (await connect()).createConfirmChannel();

const idleClients = [];
const waiting = [];
let running = 0;

async function call({ url, method, body, authentication }) {
  if (running >= CONCURRENCY) await new Promise((resolve) => waiting.push(resolve));
  else running++;
  const pathStart = url.indexOf('/', 'http://'.length);
  const client = idleClients.pop() ?? new Client(url.slice(0, pathStart));
  const headers = ['content-type', 'application/json'];
  if (authentication) headers.push('authorization', `Basic ${btoa(authentication)}`);
  const request = { path: url.slice(pathStart), method, headers, body: JSON.stringify(body) };
  const answer = await new Promise((resolve, onError) => {
    let text = '';
    client.dispatch(request, {
      onConnect() {},
      onHeaders: () => true,
      onData: (chunk) => void (text += chunk),
      onComplete: () => setImmediate(resolve, text),
      onError,
    });
  });
  idleClients.push(client);
  if (waiting.length > 0) waiting.shift()();
  else running--;
  return answer;
}

const finished = new Set();
let ackedTag = 0;

/** One frame for all that have finished in order. */
function ackFinished() {
  const before = ackedTag;
  while (finished.delete(ackedTag + 1)) ackedTag++;
  if (ackedTag > before) jobs.ack({ fields: { deliveryTag: ackedTag } }, true);
}

await jobs.prefetch(2 * CONCURRENCY);
await jobs.consume('calls', async ({ content, fields }) => {
  const text = content.toString();
  const job = JSON.parse(text);
  const result = Buffer.from(`${text.slice(0, -1)},"response":${await call(job)}}`);
  await new Promise((resolve) =>
    results.sendToQueue('results', result, { persistent: true }, resolve),
  );
  await call(job.callback_data);
  finished.add(fields.deliveryTag);
  setImmediate(ackFinished);
});
