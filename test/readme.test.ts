import { exec, spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { afterTest, target } from './support/app.js';
import { describeWhen } from './support/optional.js';
import { freePort } from './support/rabbitmq.js';
import { spawnService } from './support/service-process.js';
import { answerJson } from './support/target.js';
import { waitFor } from './support/wait-for.js';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const README = read('README.md');

const blocks = (language) =>
  [...README.matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, 'gms'))].map(
    ([, code]) => code,
  );
const commandsOf = (block) => block.trim().split('\n');

/** Puts a test's own origins in place of the examples'. Any other URL fails before it is called. */
function onLoopback(text, origins) {
  return text.replace(/\b[a-z]+:\/\/[^/\s"']+/g, (origin) => {
    if (!origins[origin]) throw new Error(`No test server stands in for ${origin}`);
    return origins[origin];
  });
}

/** A checkout as `npm ci` leaves it, but for its sources. */
function checkout() {
  const directory = mkdtempSync(join(tmpdir(), 'queuepro-test-'));
  afterTest(() => rmSync(directory, { recursive: true, force: true }));
  for (const path of ['package.json', 'tsconfig.json', 'dist']) {
    cpSync(join(ROOT, path), join(directory, path), { recursive: true });
  }
  symlinkSync(join(ROOT, 'node_modules'), join(directory, 'node_modules'));
  // None of the developer's settings, such as RABBITMQ_URL or a proxy, may lead off this machine.
  const env = {
    PATH: process.env.PATH,
    HOME: directory,
    npm_config_offline: 'true',
    npm_config_update_notifier: 'false',
  };
  return {
    directory,
    write(path, text) {
      mkdirSync(join(directory, path, '..'), { recursive: true });
      writeFileSync(join(directory, path), text);
    },
    run: (command) =>
      promisify(exec)(command, { cwd: directory, env }).then(
        ({ stdout }) => stdout,
        (error) => Promise.reject(new Error(error.message + error.stdout)),
      ),
  };
}

describe('the README', () => {
  test('opens with a demo that retries, succeeds and calls back', async () => {
    const [install, demo, ...others] = commandsOf(blocks('sh')[0]);
    expect([install, others]).toEqual([expect.stringMatching(/^npm ci /), []]);
    expect(await checkout().run(demo)).toMatch(/retrying[^]*succeeded[^]*callback .*succeeded/);
  });
});

const describeCurl = describeWhen(!spawnSync('curl', ['--version']).error, 'curl on the PATH');

describeCurl("the README's walk-through", () => {
  test('has a job, a subclass and commands that work together', async () => {
    const place = checkout();
    const partner = await target((response) => answerJson(response, '{}', 410));
    const app = await target();
    const port = await freePort();
    const origins = {
      'https://partner.example': partner.url,
      'https://app.example': app.url,
      'http://127.0.0.1:7420': `http://127.0.0.1:${port}`,
    };
    const config = read('config/application.yml')
      .replace(/\$\{\w+:(.*?)\}/g, '$1')
      .replace('port: 7420', `port: ${port}`)
      .replace('x_delay: 120000', 'x_delay: 10');
    place.write('config/application.yml', config);
    place.write('job.json', onLoopback(blocks('json')[0], origins));
    place.write(/`(src\/consumers\/.*?)`/.exec(README)[1], blocks('ts')[0]);
    await place.run('node_modules/.bin/tsc');

    const [, ...startArgs] = JSON.parse(read('package.json')).scripts.start.split(' ');
    const service = spawnService(place, startArgs);
    afterTest(() => service.stop('SIGKILL'));
    await service.ready();
    const commands = commandsOf(onLoopback(blocks('sh')[1], origins));
    const runNext = () => place.run(commands.shift());
    const waitForDead = (count) =>
      waitFor(async () => {
        const { consumers } = await (await fetch(`${await service.url()}/consumers`)).json();
        return consumers[0].dead === count;
      });

    const [deleted] = JSON.parse(await runNext()).ids;
    await waitForDead(1);
    partner.answer = (response) => answerJson(response, '{"state":"PENDING"}');
    const pending = (await runNext()).trim();
    await waitForDead(2);
    expect(partner.calls).toHaveLength(1 + 5);
    expect(await runNext()).toMatch(/^membership .* 2$/m);
    expect(await runNext()).toMatch(new RegExp(`${deleted}.*member was deleted\n.*${pending}`));

    partner.answer = (response) => answerJson(response, '{"state":"ACTIVE"}');
    expect(await runNext()).toMatch('Replayed 2 dead letters');
    await waitFor(() => app.calls.length === 2);
    expect(commands).toEqual([]);
    expect(partner.calls.at(-1)).toMatchObject({
      url: '/members',
      headers: { authorization: `Basic ${btoa('username:password')}` },
    });
    expect(JSON.parse(app.calls[0].body)).toEqual({ action: 'done' });
  }, 120_000);
});
