// Your own web app: it serves the page, and trades QueuePro's token for a ticket to one topic.
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';

const { PORT = 3000, QUEUEPRO_PORT = 7420, QUEUEPRO_TOKEN } = process.env;
const queuePro = `http://127.0.0.1:${QUEUEPRO_PORT}`;
const page = readFileSync(new URL('index.html', import.meta.url), 'utf8');
const client = readFileSync(new URL(import.meta.resolve('queuepro/browser')));

// A real app checks here who is asking, and which topics they may have.
async function ticket() {
  const response = await fetch(`${queuePro}/topics/tickets`, {
    method: 'POST',
    headers: { authorization: `Bearer ${QUEUEPRO_TOKEN}` },
    body: JSON.stringify({ topics: ['chat'] }),
  });
  if (!response.ok) throw new Error(`QueuePro answered ${response.status}`);
  return (await response.json()).ticket;
}

createServer(async ({ url }, response) => {
  const send = (type, body) => response.writeHead(200, { 'content-type': type }).end(body);
  try {
    if (url === '/ticket') send('text/plain', await ticket());
    else if (url === '/queuepro.js') send('text/javascript', client);
    else send('text/html', page.replace('QUEUEPRO_URL', queuePro));
  } catch (error) {
    response.writeHead(502).end(error.message);
  }
}).listen(PORT, '127.0.0.1', () => console.log(`Open http://127.0.0.1:${PORT} in two tabs`));
