import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { jest } from '@jest/globals';
import { connect } from 'amqplib';
import { afterTest, startApp } from '../support/app.js';
import { describeChromium, launchChromium } from '../support/chromium.js';
import { describeRabbitMq, freePort, rabbitMqUrl } from '../support/rabbitmq.js';
import { MAIN } from '../support/service-process.js';
import { waitFor } from '../support/wait-for.js';

const EXAMPLE = fileURLToPath(new URL('../../examples/topics/', import.meta.url));
const TOKEN = 'a-token-for-the-topics-tests';

/** Resolves, once the program has printed `ready`, with a function that kills it. */
async function run(args, env, ready, cwd = undefined) {
  const child = spawn(process.execPath, args, { cwd, env: { QUEUEPRO_TOKEN: TOKEN, ...env } });
  const closed = once(child, 'close');
  const kill = () => (child.kill('SIGKILL'), closed);
  afterTest(kill);
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (output += text));
  await waitFor(() => output.includes(ready) || child.exitCode !== null);
  expect(output).toContain(ready);
  return kill;
}

const runExampleApp = (env) => run([join(EXAMPLE, 'app.js')], env, 'Open');

describeChromium('the chat example in a browser', () => {
  let browser;
  beforeAll(async () => (browser = await launchChromium()));
  afterAll(() => browser.close());

  async function openTab(port) {
    const page = await browser.newPage();
    afterTest(() => page.close());
    await page.goto(`http://127.0.0.1:${port}`);
    await page.waitForSelector('input:enabled');
    const lines = () => page.locator('li').allTextContents();
    return {
      page,
      lines,
      say: (text) => page.fill('input', text).then(() => page.press('input', 'Enter')),
      sees: (text) => waitFor(async () => (await lines()).includes(text), { what: text }),
    };
  }

  test('two tabs hear each other, also after their worker was killed', async () => {
    const cwd = mkdtempSync(join(tmpdir(), 'queuepro-test-'));
    afterTest(() => rmSync(cwd, { recursive: true, force: true }));
    const env = { PORT: await freePort(), QUEUEPRO_PORT: await freePort() };
    const args = [MAIN, 'start', '--config', join(EXAMPLE, 'application.yml')];
    const [kill] = await Promise.all([run(args, env, 'Listening on', cwd), runExampleApp(env)]);
    const [left, right] = [await openTab(env.PORT), await openTab(env.PORT)];
    await left.say('<b>hello</b>');
    await right.sees('<b>hello</b>');
    expect(await left.lines()).toEqual(['You: <b>hello</b>']);

    await kill();
    await run(args, env, 'Listening on', cwd);
    await waitFor(async () => {
      await right.say('still there?');
      return (await left.lines()).includes('still there?');
    });
  });

  describeRabbitMq('with RabbitMQ', () => {
    async function tabOnItsOwnWorker() {
      const PORT = await freePort();
      const server = { token: TOKEN, allowed_origins: [`http://127.0.0.1:${PORT}`] };
      const config = { topics: ['chat'], server };
      const { url, broker } = await startApp('rabbitmq', { serve: true, config });
      const listen = jest.spyOn(broker, 'listen');
      await runExampleApp({ PORT, QUEUEPRO_PORT: new URL(url).port });
      return { ...(await openTab(PORT)), queue: (await listen.mock.results[0].value).queue };
    }

    test('tabs on two workers and an AMQP program hear each other, and leave no queue', async () => {
      const [left, right] = [await tabOnItsOwnWorker(), await tabOnItsOwnWorker()];
      const connection = await connect(rabbitMqUrl());
      afterTest(() => connection.close());
      const channel = await connection.createChannel();
      await channel.assertExchange('chat', 'fanout');
      const { queue } = await channel.assertQueue('', { exclusive: true });
      await channel.bindQueue(queue, 'chat', '');
      const heard = [];
      await channel.consume(queue, ({ content }) => heard.push(String(content)), { noAck: true });

      await left.say('from a tab');
      await right.sees('from a tab');
      expect(await waitFor(() => heard[0])).toBe('{"text":"from a tab"}');
      channel.publish('chat', '', Buffer.from('{"text":"as JSON"}'));
      channel.publish('chat', '', Buffer.from('as text'));
      await Promise.all([left.sees('as text'), right.sees('as text')]);
      expect(await left.lines()).toEqual(['You: from a tab', 'as JSON', 'as text']);

      // Another connection's exclusive queue answers 405 while it exists.
      const codeFor = async (name) => {
        const probe = (await connection.createChannel()).on('error', () => {});
        return probe.checkQueue(name).catch(({ code }) => code);
      };
      for (const tab of [left, right]) {
        expect(await codeFor(tab.queue)).toBe(405);
        await tab.page.close();
        await waitFor(async () => (await codeFor(tab.queue)) === 404);
      }
    });
  });
});
