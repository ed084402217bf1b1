// With the callback `inline` this is BullMQ at its fastest, but a failed callback repeats the
// call. With it `queued`, it keeps the promise that QueuePro makes.
import { Queue, Worker } from 'bullmq';
import { request } from 'undici';

const [port, callbacks] = process.argv.slice(2);
const options = { connection: { host: '127.0.0.1', port: Number(port) }, concurrency: 256 };

async function call({ url, method, body, authentication }) {
  const headers = { 'content-type': 'application/json' };
  if (authentication) headers.authorization = `Basic ${btoa(authentication)}`;
  const response = await request(url, { method, headers, body: JSON.stringify(body) });
  const answer = await response.body.json();
  if (response.statusCode !== 200) throw new Error(`HTTP ${response.statusCode}`);
  return { status: response.statusCode, headers: response.headers, body: answer };
}

let callBack = call;
if (callbacks === 'queued') {
  const queue = new Queue('callbacks', options);
  callBack = (data) => queue.add('callback', data, { attempts: 5, removeOnComplete: true });
  new Worker('callbacks', async ({ data }) => void (await call(data)), options);
}

new Worker(
  'calls',
  async ({ data }) => {
    const response = await call(data);
    await callBack(data.callback_data);
    return response;
  },
  options,
);
