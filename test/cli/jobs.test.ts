import { once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { describeEachDriver, startApp, target } from '../support/app.js';
import { freePort } from '../support/rabbitmq.js';
import { answerJson } from '../support/target.js';
import { ndjson, project, queuepro, queueproJson, spawnCommand } from './run-command.js';

const job = { url: 'http://127.0.0.1:1/never-called' };

describeEachDriver('the commands beside a running worker', (driver) => {
  test('enqueue, find, replay and purge dead letters, and show no secret', async () => {
    const partner = await target((response) => answerJson(response, '"down"', 503));
    const server = { port: await freePort(), token: 'open-sesame' };
    const app = await startApp(driver, {
      consumer: { max_tries: 1 },
      config: { server },
      serve: true,
    });
    const place = project(app.config);
    const jobs = ['a', 'b'].map((id) => ({
      job_id: id,
      url: partner.url,
      authentication: 'ann:hunter2',
    }));

    const stored = await queuepro(place, ['enqueue'], { input: ndjson(jobs) });
    expect(stored).toMatchObject({ code: 0, stdout: 'a\nb\n' });
    await app.deadLetters(2);
    const [status] = (await queueproJson(place, ['status'])).consumers;
    expect(status).toMatchObject({ name: 'test', dead: 2, hosts: [{ origin: partner.url }] });
    const { stdout: shown } = await queuepro(place, ['dead', 'show', 'a']);
    expect(shown).toMatch(/HTTP 503[^]*down[^]*"authentication": "\[hidden\]"/);
    expect(shown).not.toContain('hunter2');

    partner.answer = (response) => answerJson(response);
    const replayed = await queuepro(place, ['dead', 'replay', 'a', 'unknown']);
    expect(replayed).toMatchObject({
      code: 1,
      stdout: 'Replayed 1 dead letter of test.\n',
      stderr: 'Not found: unknown\n',
    });
    expect(await app.results()).toMatchObject([{ job_id: 'a' }]);
    expect(await queueproJson(place, ['dead', 'purge', '--all', '--yes'])).toMatchObject({
      count: 1,
    });
    expect(await app.messagesIn(app.queues.dead)).toEqual([]);
    const { stderr: none } = await queuepro(place, ['dead', 'list']);
    expect(none).toMatch(`No dead letters on ${driver === 'embedded' ? driver : 'amqp://'}`);
  });
});

describe('enqueue', () => {
  test('stores nothing if one line is bad, and names it', async () => {
    const place = project();
    writeFileSync(join(place.directory, 'jobs'), ndjson([job, job, { url: 'ftp://x' }]));
    const { code, stdout, stderr } = await queuepro(place, ['enqueue', 'jobs']);
    expect([code, stdout]).toEqual([1, '']);
    expect(stderr).toMatch(/^error: Nothing was stored from jobs: line 3: .*url.*\n$/);
    expect(existsSync(join(place.directory, '.queuepro'))).toBe(false);
  });

  test('stores every job, quietly, though the reader of its ids has left', async () => {
    const place = project();
    const child = spawnCommand(place, ['enqueue', '-']);
    child.stdout.destroy();
    child.stdin.end(ndjson(Array(4500).fill(job)));
    const [stderr, [code]] = await Promise.all([text(child.stderr), once(child, 'close')]);
    expect([code, stderr.replace(/^Stored .*\n/gm, '')]).toEqual([0, '']);
    const { consumers } = await queueproJson(place, ['status']);
    expect(consumers).toMatchObject([{ ready: 4500, hosts: null }]);
  });

  test('does not guess among several consumers', async () => {
    const place = project({ 'a-consumer': {}, 'b-consumer': {} });
    const input = JSON.stringify(Array(3000).fill(job));
    const refused = await queuepro(place, ['enqueue'], { input });
    expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('NAME: a, b') });
    const { ids } = await queueproJson(place, ['enqueue', '--consumer', 'b'], { input });
    expect(new Set(ids).size).toBe(3000);
    expect((await queuepro(place, ['status'])).stdout).toMatch(/^a +0 .*\nb +3,000 /m);
  });
});

describe('dead', () => {
  async function withDeadLetter(reason) {
    const app = await startApp('embedded');
    const headers = { 'x-queuepro-id': 'x', 'x-queuepro-reason': reason };
    const body = Buffer.from(JSON.stringify({ note: reason }));
    await app.broker.publish([{ to: { queue: app.queues.dead }, body, headers, properties: {} }]);
    return { app, place: project(app.config) };
  }

  test('keeps stored control characters from the terminal', async () => {
    const reason = 'a\x1b[2Jb\x9bc\u202ed\nforged';
    const { place } = await withDeadLetter(reason);
    for (const args of [['list'], ['list', '--summary'], ['show', 'x']]) {
      const { stdout } = await queuepro(place, ['dead', ...args]);
      expect(stdout).toContain('a\\u001b[2Jb\\u009bc\\u202ed\\nforged');
      expect(stdout).toMatch(/^[ -~\n]*$/);
    }
    expect((await queueproJson(place, ['dead', 'list'])).items).toMatchObject([{ reason }]);
  });

  test('purges nothing without a selection, without consent, or in a dry run', async () => {
    const { app, place } = await withDeadLetter('gone');
    const purge = (...args) => queuepro(place, ['dead', 'purge', ...args], { input: 'y\n' });
    expect((await purge('--yes')).code).toBe(2);
    expect(await purge('--all')).toMatchObject({ code: 2, stderr: expect.stringMatching('--yes') });
    expect((await purge('--all', '--dry-run')).stdout).toMatch('Would purge 1 dead letter');
    expect(await app.messagesIn(app.queues.dead)).toHaveLength(1);
  });
});
