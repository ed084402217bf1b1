import { readFileSync } from 'node:fs';
import { load } from 'js-yaml';
import { register } from 'prom-client';
import { settingsFrom } from '../../src/config/load.js';
import { ConsumerEvents } from '../../src/consumer/events.js';
import { Host } from '../../src/flow/host.js';
import { BaseConsumer, Consumer } from '../../src/index.js';
import { Metrics } from '../../src/telemetry/metrics.js';
import { afterTest, describeEachDriver, startApp, target } from '../support/app.js';
import { startLinkProxy } from '../support/link-proxy.js';
import { describeRabbitMq, rabbitMqUrl } from '../support/rabbitmq.js';
import { answerJson } from '../support/target.js';
import { waitFor } from '../support/wait-for.js';

/** Each series by its name, without `queuepro_` and the `consumer` label. */
function parse(text) {
  const lines = text.split('\n').filter((line) => line && !line.startsWith('#'));
  const short = (series) => series.replace(/^queuepro_|consumer="\w+",?|"/g, '').replace('{}', '');
  return Object.fromEntries(lines.map((line) => [short(line.split(' ')[0]), +line.split(' ')[1]]));
}

const scrape = async (app) => parse(await (await fetch(`${app.url}/metrics`)).text());

/** The first scrape in which `series` has `value`. */
const scrapeWhen = (app, series, value) =>
  waitFor(() => scrape(app).then((all) => all[series] === value && all), { what: series });

describeEachDriver('metrics', (driver) => {
  test('count tries, failures and queues, in series that were there from the start', async () => {
    const a = await target((response, { url }) => answerJson(response, '{}', +url.slice(1, 4)));
    const app = await startApp(driver, { serve: true, consumer: { max_tries: 2 } });
    const before = await scrapeWhen(app, 'broker_up', 1);
    await app.publish([
      { url: `${a.url}/200?key=hunter2`, callback_data: { url: `${a.url}/404` } },
      { url: `${a.url}/503` },
      'not a job',
    ]);
    await app.deadLetters(3);

    const after = await scrapeWhen(app, 'queue_messages{queue=dead}', 3);
    expect(Object.keys(after)).toEqual(Object.keys(before));
    expect(after).toMatchObject({
      consuming: 1,
      running_calls: 0,
      result_readers: 0,
      'queue_messages{queue=results}': 1,
      'tries_total{stage=call,outcome=success}': 1,
      'tries_total{stage=call,outcome=retry}': 1,
      'tries_total{stage=callback,outcome=dead}': 1,
      'failed_tries_total{cause=http_4xx}': 2,
      'failed_tries_total{cause=http_5xx}': 2,
      'dead_letters_total{stage=call}': 1,
      'dead_letters_total{stage=invalid}': 1,
      'try_duration_seconds_count{stage=call}': 3,
    });
  });
});

test('a broken hook and a running call show, and the global registry stays empty', async () => {
  @Consumer('test')
  class Broken extends BaseConsumer {
    handleFailed() {
      throw new Error('oops');
    }
  }
  const a = await target((response, _call, count) => count === 1 && response.end());
  const app = await startApp('embedded', { serve: true, providers: [Broken] });
  await app.publish({ url: a.url });
  await waitFor(() => a.calls.length === 2);
  expect(await scrape(app)).toMatchObject({
    broken_hooks_total: 1,
    running_calls: 1,
    'failed_tries_total{cause=rejected}': 1,
  });
  expect(register.getMetricsAsArray()).toEqual([]);
});

test('the metrics token opens /metrics', async () => {
  const server = { token: 'the-full-token-0123', metrics_token: 'the-metrics-token-0123' };
  const app = await startApp('embedded', { serve: true, config: { server } });
  expect((await fetch(`${app.url}/metrics`)).status).toBe(401);
  const headers = { authorization: `Bearer ${server.metrics_token}` };
  const response = await fetch(`${app.url}/metrics`, { headers });
  expect(response.status).toBe(200);
  expect(response.headers.get('content-type')).toMatch(/^text\/plain;.*version=0\.0\.4/);
});

describeRabbitMq('a scrape', () => {
  test.each(['down', 'silence'])('answers without depths after %s on the link', async (fault) => {
    const link = await startLinkProxy(rabbitMqUrl());
    afterTest(() => link.close());
    const app = await startApp('rabbitmq', { serve: true, config: { broker: { url: link.url } } });
    link[fault]();
    const during = await scrape(app);
    expect(during).toMatchObject({ broker_up: 0, 'dead_letters_total{stage=call}': 0 });
    expect(during['queue_messages{queue=ready}']).toBeUndefined();
    link.restore();
    expect(await scrapeWhen(app, 'broker_up', 1)).toMatchObject({
      'queue_messages{queue=ready}': 0,
    });
  });
});

describe('with a thousand hosts down', () => {
  const { consumers } = settingsFrom({}, {});
  const hosts = Array.from({ length: 1000 }, (_, index) =>
    Object.assign(new Host(`https://h${index}.example`, 1, 0), { failuresInARow: 20 + index }),
  );
  const events = new ConsumerEvents();
  const metrics = new Metrics({
    consumers,
    events,
    workers: [{ options: consumers[0], isConsuming: true, hosts }],
    broker: { stats: async () => ({ ready: 0, consumers: 0 }), waiting: async () => undefined },
  });

  test('all are counted and only the worst five are named', async () => {
    const all = parse(await metrics.scrape());
    expect(all['hosts{state=backing_off}']).toBe(1000);
    expect(
      Object.keys(all)
        .join()
        .match(/(?<=https:..h)\d+/g)
        .join(),
    ).toBe('999,998,997,996,995');
  });

  test('a duration counts in every bucket that holds it', async () => {
    for (const durationMs of [5, 6, 90_000]) {
      events.emit('try', { consumer: 'membership', stage: 'call', outcome: 'success', durationMs });
    }
    expect(parse(await metrics.scrape())).toMatchObject({
      'try_duration_seconds_bucket{stage=call,le=0.005}': 1,
      'try_duration_seconds_bucket{stage=call,le=60}': 2,
      'try_duration_seconds_bucket{stage=call,le=+Inf}': 3,
      'try_duration_seconds_sum{stage=call}': 90.011,
    });
  });

  test('every metric and label value in the example alerts exists', async () => {
    const text = await metrics.scrape();
    const { rules } = load(readFileSync('examples/alerts.yml', 'utf8')).groups[0];
    const selectors = rules.flatMap(({ expr }) => [
      ...expr.matchAll(/(queuepro_\w+)(?:\{(\w+)=~?"(.*?)"\})?/g),
    ]);
    expect(selectors.length).toBeGreaterThanOrEqual(rules.length);
    for (const [, name, label, values] of selectors) {
      expect(text).toMatch(new RegExp(`^${name}[{ ]`, 'm'));
      for (const value of values?.split('|') ?? []) {
        expect(text).toMatch(new RegExp(`^${name}\\{.*${label}="${value}"`, 'm'));
      }
    }
  });

  test('the manual lists exactly the metrics that there are', async () => {
    const namesIn = (text) => new Set(text.match(/(?<=^(?:# TYPE |\| `))queuepro_\w+/gm));
    const manual = readFileSync('docs/monitoring.md', 'utf8');
    expect(namesIn(manual)).toEqual(namesIn(await metrics.scrape()));
  });
});
