// The partners, in a process of their own. A path is /call/<job> or /callback/<job>.
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';

const BODY = '{"status":"ACTIVE"}';
const HEADERS = { 'content-type': 'application/json', 'content-length': BODY.length };
const now = () => performance.timeOrigin + performance.now();

const groups = {};

function serve(group, request, response) {
  request.resume().once('end', () => {
    const [, stage, job, sentAt] = request.url.split('/');
    group.firstAt ??= now();
    if (sentAt) group.latenciesMs.push(now() - Number(sentAt));
    group.peak = Math.max(group.peak, ++group.running);
    const answer = () => {
      group.running--;
      const fails = group.failsHalf && stage === 'call' && job % 2 === 1 && !group.failed.has(job);
      if (!response.destroyed) (fails ? group.failed : group[stage]).add(job);
      group.lastAt = now();
      response.writeHead(fails ? 500 : 200, HEADERS).end(BODY);
    };
    if (group.hangs) group.held.push(answer);
    else if (group.delayMs) setTimeout(answer, group.delayMs);
    else answer();
  });
}

const commands = {
  async open(name, { hosts = 1, tls, ...behaviour }) {
    const sets = { call: new Set(), callback: new Set(), failed: new Set() };
    const group = (groups[name] = {
      ...behaviour,
      ...sets,
      held: [],
      latenciesMs: [],
      running: 0,
      peak: 0,
    });
    const origins = [];
    while (origins.length < hosts) {
      const options = { ...tls, keepAliveTimeout: 60_000 };
      const server = (tls ? https : http).createServer(options, serve.bind(null, group));
      await once(server.listen({ port: 0, host: '127.0.0.1', backlog: 4096 }), 'listening');
      origins.push(`${tls ? 'https' : 'http'}://127.0.0.1:${server.address().port}`);
    }
    return origins;
  },
  recover(name) {
    groups[name].hangs = false;
    for (const answer of groups[name].held.splice(0)) answer();
  },
  seen(name) {
    const { call, callback, firstAt, lastAt, peak } = groups[name];
    return { calls: call.size, callbacks: callback.size, firstAt, lastAt, peak };
  },
  latenciesMs: (name) => groups[name].latenciesMs.splice(0),
};

process.on('message', async ([command, ...args]) =>
  process.send([await commands[command](...args)]),
);
process.on('disconnect', () => process.exit());
