import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterTest, target } from '../support/app.js';
import { describeRabbitMq, freePort, rabbitMqUrl } from '../support/rabbitmq.js';
import { MAIN, spawnService } from '../support/service-process.js';
import { waitFor } from '../support/wait-for.js';
import { project, queuepro, queueproJson } from './run-command.js';

describe('queuepro', () => {
  test('prints its version and the outbox schema, and refuses an unknown command', async () => {
    const place = project();
    const { version } = JSON.parse(readFileSync(join(MAIN, '../../package.json'), 'utf8'));
    expect(await queuepro(place, ['--version'])).toMatchObject({ code: 0, stdout: `${version}\n` });
    expect((await queuepro(place, ['outbox', 'schema'])).stdout).toMatch('queuepro_outbox');
    const misspelt = await queuepro(place, ['statsu']);
    expect(misspelt).toMatchObject({ code: 2, stderr: expect.stringMatching('mean status') });
  });
});

describe('check', () => {
  test('tells a bad file from a broker that is away, and creates nothing', async () => {
    const place = project({ 'orders-consumer': { x_delay: '10s', max_tries: 3 } });
    const write = (file, config) =>
      writeFileSync(join(place.directory, file), JSON.stringify(config));
    write('bad.yml', { 'a-consumer': { max_trys: 1 } });
    write('away.yml', { broker: { url: `amqp://ann:hunter2@127.0.0.1:${await freePort()}` } });

    const good = await queuepro(place, ['check', '--connect']);
    expect(good.code).toBe(0);
    expect(good.stdout).toMatch(/orders_api_requests_queue[^]*3 tries, 10s apart/);
    expect(readdirSync(place.directory)).not.toContain('.queuepro');
    const bad = await queuepro(place, ['--config', 'bad.yml', 'check']);
    expect(bad).toMatchObject({ code: 2, stderr: expect.stringMatching('max_tries') });
    expect((await queuepro(place, ['check', '--config', 'away.yml'])).code).toBe(0);
    const away = await queuepro(place, ['check', '--config', 'away.yml', '--connect']);
    expect(away.code).toBe(3);
    expect(away.stdout + away.stderr).not.toContain('hunter2');
  });
});

describeRabbitMq('check --connect', () => {
  test('is content with one node of a cluster, and reports the other', async () => {
    const url = [`amqp://127.0.0.1:${await freePort()}`, rabbitMqUrl()];
    const { broker } = await queueproJson(project({ broker: { url } }), ['check', '--connect']);
    expect(broker).toMatchObject({ reachable: true, problems: [expect.stringContaining(url[0])] });
  });
});

describe('start', () => {
  test('says so when its port is taken', async () => {
    const { port } = new URL((await target()).url);
    const { code, stderr } = await queuepro(project({ server: { port } }), ['start']);
    expect(code).toBe(1);
    expect(stderr).toMatch(/^error: Cannot listen on .*in use.*server\.port.*\n$/);
  });

  test('says so when it cannot open its data folder', async () => {
    const place = project({ broker: { url: 'embedded', data_dir: 'application.yml' } });
    const { code, stderr } = await queuepro(place, ['start']);
    expect(code).toBe(3);
    expect(stderr).toMatch(/^error: Cannot open .*application\.yml.*\n$/);
  });

  test('outlives a stray rejection but not an exception, and logs both without secrets', async () => {
    const place = project();
    const stray = join(place.directory, 'stray.cjs');
    writeFileSync(
      stray,
      `const error = (what) => Object.assign(
         new Error(what + ' for ann:hunter2 in {"key":"hunter2"}'), { password: 'hunter2' });
       process.on('SIGUSR2', () => { Promise.reject(error('rejected')); });
       process.on('SIGHUP', () => { throw error('thrown'); });`,
    );
    const service = spawnService(place, ['--require', stray, MAIN, 'start']);
    afterTest(() => service.stop('SIGKILL'));
    await service.ready();

    service.child.kill('SIGUSR2');
    await waitFor(() => service.lines.some((line) => /rejected for.*stray\.cjs/.test(line)));
    expect(await service.isReady()).toBe(true);
    expect(await service.stop('SIGHUP')).toBe(1);
    expect(service.lines.at(-1)).toMatch(/Crashed.*thrown for/);
    expect(service.lines.join()).not.toContain('hunter2');
  });
});

describe('demo', () => {
  test('tells both stories whatever settings are around, and leaves nothing', async () => {
    const place = project({ nonsense: true });
    const temporary = join(place.directory, 'tmp');
    mkdirSync(temporary);
    const away = `127.0.0.1:${await freePort()}`;
    const proxy = { http_proxy: `http://${away}`, no_proxy: '', NO_PROXY: '' };
    const env = { ...proxy, RABBITMQ_URL: `amqp://${away}`, TMPDIR: temporary };

    const { code, stdout, stderr } = await queuepro(place, ['demo'], { env });
    expect([code, stderr]).toEqual([0, '']);
    expect(stdout).toMatch(/retrying[^]*succeeded[^]*callback .*succeeded[^]*given up[^]*start/);
    expect(readdirSync(place.directory, { recursive: true })).toEqual(['application.yml', 'tmp']);
  });
});
