import { generateKeyPairSync } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { rootCertificates } from 'node:tls';
import { ConfigError } from '../../src/config/config-error.js';
import type { ConsumerConfig, QueueProConfig } from '../../src/config/document.js';
import { settingsFrom } from '../../src/config/load.js';

const consumer = (keys: ConsumerConfig) => settingsFrom({ 'a-consumer': keys }, {}).consumers[0]!;

function problemsOf(config: object, env = {}) {
  try {
    settingsFrom(config as QueueProConfig, env);
  } catch (error) {
    if (error instanceof ConfigError) return error.problems;
    throw error;
  }
  return [];
}

describe('defaults', () => {
  test('an empty document runs membership on RabbitMQ on localhost', () => {
    expect(settingsFrom({}, {})).toMatchObject({
      broker: { driver: 'rabbitmq', urls: ['amqp://localhost'], delayMode: 'queues' },
      server: { host: '127.0.0.1', port: 7420, token: undefined },
      shutdownTimeoutMs: 35_000,
      consumers: [
        {
          name: 'membership',
          apiQueue: 'membership_api_requests_queue',
          successQueue: 'membership_api_requests_success_queue',
          successRetention: 'auto',
          retry: {
            maxTries: 5,
            delayMs: 120_000,
            maxDelayMs: 3_600_000,
            backoff: { kind: 'fixed' },
          },
          caller: { timeoutMs: 30_000, maxResponseBytes: 1_048_576 },
          flow: { concurrency: 256, maxWaitMs: 86_400_000 },
        },
      ],
    });
  });

  test("default limits grow to admit the consumer's own values", () => {
    expect(consumer({ x_delay: '2h', timeout: '8m', max_tries: 40 })).toMatchObject({
      retry: { maxDelayMs: 7_200_000 },
      rules: { maxTimeoutMs: 480_000, maxTries: 40 },
    });
  });

  test('the foreign formats have their own queues and keep no results', () => {
    expect(
      consumer({ format: 'obp', forward_to: 'https://cbs.example/{operation}' }),
    ).toMatchObject({
      apiQueue: 'obp_rpc_queue',
      successRetention: 'none',
      format: { name: 'obp', forwardTo: 'https://cbs.example/{operation}' },
      retry: { maxTries: 3, delayMs: 1000 },
    });
    expect(consumer({ format: 'backpack', forward_to: 'http://b.example' }).apiQueue).toBe(
      'processor-a',
    );
  });
});

describe('values', () => {
  test('sizes, rates, lists and origins are brought to one form', () => {
    const options = consumer({
      max_job_size: '512 KB',
      max_response_size: '1.5MiB',
      backoff: ['1s', '2m'],
      give_up_on: '404, 410',
      success: { statuses: [200] },
      hosts: { 'HTTPS://My_Partner.example:443/': { rate: '600/m', concurrency: 2 } },
    });
    expect(options).toMatchObject({
      rules: { maxJobBytes: 512_000 },
      caller: { maxResponseBytes: 1_572_864 },
      retry: { backoff: { kind: 'list', delaysMs: [1000, 120_000] }, giveUpOn: [404, 410] },
      success: { statuses: [200] },
    });
    expect([...options.flow.hosts]).toEqual([
      ['https://my_partner.example', { gapMs: 100, concurrency: 2 }],
    ]);
  });

  test.each([
    ['${A}', 'a'],
    ['x${A}y${A}', 'xaya'],
    ['${UNSET:b:c}', 'b:c'],
    ['${EMPTY:b}', 'b'],
    ['${UNSET:${A}}', 'a'],
    ['${UNSET:}', undefined],
    ['${UNSET:-}', undefined],
    ['${DOLLARS}', '${A}$&'],
    ['\\${A}', '${A}'],
  ])('%s reads as %s', (token, expected) => {
    const env = { A: 'a', EMPTY: '', DOLLARS: '${A}$&' };
    expect(settingsFrom({ server: { token } }, env).server.token).toBe(expected);
  });

  test('one variable can hold a cluster, and a comma in a password stays', () => {
    const { broker } = settingsFrom(
      { broker: { url: '${U}' } },
      { U: 'amqp://u:a,b@one, amqps://two' },
    );
    expect(broker).toMatchObject({ urls: ['amqp://u:a,b@one', 'amqps://two'] });
  });

  test("Spring's addresses take the shared login, virtual host and TLS", () => {
    const rabbitmq = {
      addresses: 'one:1, me:pw@two/own',
      username: 'u',
      virtual_host: 'a/b',
      ssl: { enabled: true },
    };
    expect(settingsFrom({ spring: { rabbitmq } }, {}).broker).toMatchObject({
      urls: ['amqps://u:guest@one:1/a%2Fb', 'amqps://me:pw@two/own'],
    });
  });

  test('the proxy comes from the environment in either case', () => {
    const env = { https_proxy: 'proxy.example:3128', NO_PROXY: 'localhost' };
    expect(settingsFrom({}, env).http.proxy).toEqual({
      httpsProxy: 'http://proxy.example:3128',
      noProxy: 'localhost',
    });
  });
});

describe('credentials', () => {
  const folder = mkdtempSync(join(tmpdir(), 'queuepro-config-'));
  afterAll(() => rmSync(folder, { recursive: true }));
  const [cert, key, ecKey] = ['cert', 'key', 'ec-key'].map((name) => join(folder, `${name}.pem`));
  writeFileSync(cert, rootCertificates[0]!);
  const pemOf = ({ privateKey }) => privateKey.export({ type: 'pkcs8', format: 'pem' });
  writeFileSync(key, pemOf(generateKeyPairSync('rsa', { modulusLength: 2048 })));
  writeFileSync(ecKey, pemOf(generateKeyPairSync('ec', { namedCurve: 'P-256' })));

  test('the type follows from the keys, and an entry under hosts binds its origin', () => {
    const { http, consumers } = settingsFrom(
      {
        credentials: { My_Key: { origins: 'https://a.example', token: 't' } },
        'a-consumer': { hosts: { 'https://b.example': { credential: 'My_Key' } } },
      },
      {},
    );
    const origins = ['https://a.example', 'https://b.example'];
    expect(http.credentials.get('My_Key')).toEqual({
      origins,
      authentication: { type: 'bearer', token: 't' },
    });
    expect(consumers[0]!.rules.credentialOrigins.get('My_Key')).toEqual(origins);
  });

  test('TLS files are read at start-up', () => {
    const credentials = { p: { origins: 'https://a.example', tls: { ca: cert } } };
    expect(settingsFrom({ credentials }, {}).http.credentials.get('p')?.tls?.ca).toBe(
      rootCertificates[0],
    );
  });

  test.each([
    [{ ca: join(folder, 'absent.pem') }, /tls\.ca: .*ENOENT/],
    [{ ca: key }, /tls\.ca: expected a PEM certificate/],
    [{ cert }, /tls\.key: expected cert and key together/],
    [{ cert, key }, /tls: expected a cert with its own key/],
    [{ cert, key: ecKey }, /tls: expected a cert with its own key/],
  ])('unusable TLS files are refused (%#)', (tls, problem) => {
    expect(problemsOf({ credentials: { p: { origins: 'https://a.example', tls } } })).toEqual([
      expect.stringMatching(problem),
    ]);
  });
});

describe('problems', () => {
  test('all are listed at once, with the key, what was expected and what came', () => {
    expect(
      problemsOf({ server: { port: 70000 }, 'a-consumer': { max_trys: 3, timeout: 30 } }),
    ).toEqual([
      'server.port: expected a whole number from 0 to 65535, got "70000"',
      'a-consumer.max_trys: unknown key; the nearest known key is max_tries',
      'a-consumer.timeout: expected a duration with its unit (ms, s, m, h or d), from 1ms to 10m, got "30"',
    ]);
  });

  const obp = { format: 'obp', forward_to: 'https://cbs.example/{operation}' };
  test.each([
    [{ x_delay: 1, xDelay: 2 }, /x_delay: is set twice/],
    [{ x_delay: -1 }, /x_delay: expected/],
    [{ max_delay: '1s' }, /max_delay: expected at least 2m/],
    [{ backoff: ['fixed', '1s'] }, /backoff: .*a mix/],
    [{ backoff: [1000] }, /backoff\[0\]: .*with its unit/],
    [{ backoff: 'exponential', x_delay: 0 }, /x_delay: expected more than 0/],
    [{ max_job_size: '16MiB' }, /up to 15MiB/],
    [{ api_queue: 'amq.mine' }, /api_queue: expected/],
    [{ api_queue: '“jobs”' }, /straight quotes/],
    [{ api_queue: 'q', success_queue: 'q' }, /success_queue: the queue "q" is already used/],
    [{ routing_key: 'k', success_routing_key: 'k' }, /success_routing_key: .* already used/],
    [{ routing_key: '#' }, /routing_key: expected/],
    [{ hosts: { 'https://a.example/v1': {} } }, /expected an origin/],
    [{ hosts: { 'https://a.example': { rate: '0/s' } } }, /rate: expected a rate/],
    [{ hosts: { 'https://a.example': { credential: 'p' } } }, /a name under credentials/],
    [{ format: 'backpack' }, /forward_to: expected the URL/],
    [{ forward_to: 'https://a.example' }, /only with format/],
    [{ ...obp, forward_to: 'https://{operation}.example/' }, /in the path/],
    [{ ...obp, forward_to: 'https://a.example/?op={operation}' }, /in the path/],
    [{ ...obp, timeout: '30s' }, /fits the 60s/],
  ])('a consumer with %j is refused', (keys, problem) => {
    expect(problemsOf({ 'a-consumer': keys })).toEqual([expect.stringMatching(problem)]);
  });

  test.each([
    [{ 'orders-consumr': {} }, /nearest known key is orders-consumer/],
    [{ 'spring.rabbitmq.pasword': 'x' }, /nearest known key is password/],
    [{ broker: { url: 'embedded' }, 'spring.rabbitmq.host': 'h' }, /keep one of the two/],
    [{ broker: { url: '${UNSET}' } }, /UNSET is unset or empty/],
    [{ broker: { url: ['embedded', 'amqp://a'] } }, /embedded alone/],
    [
      { 'a-consumer': { api_queue: 'q' }, 'b-consumer': { api_queue: 'q' } },
      /by a-consumer.api_queue/,
    ],
    [{ topics: ['membership.results'] }, /built-in topic/],
    [{ egress: { deny: ['10.0.0.0/99'] } }, /egress.deny\[0\]: expected/],
    [{ credentials: { p: { token: 't' } } }, /p.origins: expected/],
    [{ credentials: { p: { origins: 'http://a', type: 'bearer' } } }, /p.token: expected/],
    [
      { credentials: { p: { origins: 'http://a', username: 'u', token: 't' } } },
      /belongs to type bearer/,
    ],
  ])('%j is refused', (config, problem) => {
    expect(problemsOf(config)).toEqual([expect.stringMatching(problem)]);
  });

  test.each([
    { broker: { url: 'amqp://u:hunter2#x@host' } },
    { broker: { url: 'amqp://u:1/hunter2@host' } },
    { broker: { url: 'amqp://u:hunter2' } },
    { broker: 'url:amqp://u:hunter2@host' },
    { server: { token: 'hunter2 ' } },
    { server: { token: '${hunter2' } },
    { server: { 'token:hunter2': null } },
    { server: { host: 'localhost token:hunter2' } },
    { outbox: { url: 'host=db password=hunter2' } },
    { credentials: { p: 'hunter2' } },
    { credentials: { p: { tls: { key: '-----BEGIN hunter2' } } } },
    { 'a-consumer': { signing_secret: 'hunter2!' } },
  ])('%j is refused without showing the secret', (config) => {
    const problems = problemsOf(config);
    expect(problems).not.toEqual([]);
    expect(problems.join()).not.toContain('hunter2');
  });
});
