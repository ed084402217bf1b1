import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { loadAppSettings, loadSettings, settingsFrom } from '../../src/config/load.js';

const root = process.cwd();
const realEnv = process.env;
let folder: string;

beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), 'queuepro-config-'));
  process.chdir(folder);
  process.env = {};
});

afterEach(() => {
  process.env = realEnv;
  process.chdir(root);
  rmSync(folder, { recursive: true });
});

function load(text: string) {
  writeFileSync('given.yml', text);
  return loadSettings('given.yml');
}

describe('finding the file', () => {
  test('with no file, membership runs on the embedded broker, as in the shipped file', () => {
    expect(loadSettings().broker).toEqual({ driver: 'embedded', dataDir: '.queuepro' });
    expect(loadSettings()).toEqual(loadSettings(join(root, 'config/application.yml')));
  });

  test('with no file, the environment names the broker, host and token', () => {
    process.env = { RABBITMQ_URL: 'amqp://mq', QUEUEPRO_HOST: '0.0.0.0', QUEUEPRO_TOKEN: '007' };
    expect(loadSettings()).toMatchObject({
      broker: { urls: ['amqp://mq'] },
      server: { host: '0.0.0.0', token: '007' },
    });
  });

  test('config/ comes before the working directory', () => {
    writeFileSync('application.yaml', 'server.port: 1');
    expect(loadSettings().server.port).toBe(1);
    mkdirSync('config');
    writeFileSync('config/application.yml', 'server.port: 2');
    expect(loadSettings().server.port).toBe(2);
  });

  test('a named file must exist', () => {
    expect(() => loadSettings('absent.yml')).toThrow(/absent.yml[^]*cannot be read/);
  });

  test('an app gets RabbitMQ and only the consumers that it names', () => {
    expect(loadAppSettings({}, [])).toMatchObject({
      broker: { driver: 'rabbitmq' },
      consumers: [],
    });
    const config = { 'a-consumer': { max_tries: 2 } };
    expect(loadAppSettings({ config }, ['a', 'b']).consumers).toMatchObject([
      { name: 'a', retry: { maxTries: 2 } },
      { name: 'b', retry: { maxTries: 5 } },
    ]);
  });
});

describe('files as people save them', () => {
  test("a Spring service's file loads unchanged", () => {
    expect(loadSettings(join(root, 'test/fixtures/config/spring.yml'))).toMatchObject({
      broker: { urls: ['amqp://members:p%40ss%2Fw%23rd%3A%2541@localhost:5673/%2F'] },
      server: { port: 8085 },
      consumers: [{ name: 'membership', apiQueue: 'member_jobs', retry: { delayMs: 2000 } }],
    });
  });

  test.each(['', '# nothing yet\n', '---\n', 'membership-consumer:\nserver:\n'])(
    '%j gives the defaults',
    (text) => {
      expect(load(text)).toEqual(settingsFrom({}));
    },
  );

  test.each([
    '\uFEFFserver:\r\n  port: 1\r\na-consumer:\r\n  x_delay: 5\r\n  consume: false\r\n',
    'server: { port: "1" }\na-consumer: { x-delay: "5", consume: "false" }',
    'Server:\n  Port: ${PORT:1}\naConsumer:\n  xDelay: 5ms\n  consume: No',
    'server.port: 1\na-consumer.x_delay: 5\na-consumer:\n  consume: off',
    'server:\n  port:\t1\n---\na_consumer: { x_delay: 5, consume: false }\n---\n',
    'base: &base { x_delay: 9, consume: false }\nserver.port: 1\na-consumer:\n  <<: *base\n  x_delay: 5',
  ])('%j reads like the clean file', (text) => {
    expect(load(text)).toEqual(
      settingsFrom({ server: { port: 1 }, 'a-consumer': { x_delay: 5, consume: false } }),
    );
  });

  test.each(['007', '1e3', '0x1F', '12345678901234567890', 'no', 'True', '2024-01-01', 'a#b'])(
    'a token of %s stays exact',
    (token) => {
      expect(load(`server:\n  token: ${token}\n`).server.token).toBe(token);
    },
  );

  test.each([
    ['server:\n\ttoken: hunter2', /line 2.*tab/],
    ['server:\n  token: "hunter2\nlog: {}', /line \d/],
    ['server:\n  token: *hunter2', /line 2.*in quotes/],
    ['server:\n  token: !hunter2', /line 2.*in quotes/],
    ['server:\n  token: #hunter2', /line 2.*in quotes/],
    ['server:\n  token: &hunter2', /line 2.*in quotes/],
    ['server:\n  token: “hunter2”', /server.token: expected straight quotes/],
    ['server:\n  token: a\n  token: hunter2', /line 3.*duplicated/],
    ['server.token: a\n---\nserver.token: hunter2', /server.token: is set twice/],
    ['spring.profiles: prod\nserver.token: hunter2', /profiles are not read/],
    ['server:\n  token:\u00a0hunter2', /line 2.*no-break space/],
    ['token=hunter2', /top level: expected a block/],
  ])('%j is refused with its cause and without its secret', (text, cause) => {
    expect(() => load(text)).toThrow(cause);
    expect(() => load(text)).not.toThrow(/hunter2/);
  });
});
