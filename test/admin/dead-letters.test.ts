import { DeadLetters } from '../../src/admin/dead-letters.js';
import { HEADER } from '../../src/consumer/headers.js';
import { Engine } from '../../src/nest/engine.js';
import { describeEachDriver, startApp } from '../support/app.js';

function letter(id, { host = 'https://a.example', stage = 'call', status = 500, day = 1 } = {}) {
  const headers = {
    [HEADER.version]: 1,
    [HEADER.id]: id,
    [HEADER.host]: host,
    [HEADER.stage]: stage,
    [HEADER.reason]: `Gave up after ${day + 1} tries: HTTP ${status}`,
    [HEADER.deadAt]: `2020-01-0${day}T12:00:00.000Z`,
  };
  return { body: JSON.stringify({ url: host }), headers };
}

const LETTERS = [
  letter('a'),
  letter('b', { day: 2 }),
  letter('c', { host: 'http://b.example:8080', status: 403, day: 3 }),
  letter('d', { host: 'https://sub.a.example', stage: 'callback', day: 4 }),
];

const idsOf = ({ items }) => items.map(({ job_id }) => job_id).join('');

describeEachDriver('Dead letters', (driver) => {
  async function holding(letters) {
    const app = await startApp(driver, { consumer: { consume: false } });
    const to = { queue: app.queues.dead };
    await app.broker.publish(
      letters.map(({ body, headers = {} }) => ({
        to,
        body: Buffer.from(body),
        headers,
        properties: {},
      })),
    );
    const [options] = app.nest.get(Engine).settings.consumers;
    return { app, dead: new DeadLetters(app.broker, options) };
  }

  test('are paged, filtered and summed up, and looking loses none', async () => {
    const { dead } = await holding(LETTERS);
    const first = await dead.list({}, { limit: 3 });
    expect([idsOf(first), first.total, first.next_offset]).toEqual(['abc', 4, 3]);
    const last = await dead.list({}, { limit: 3, offset: 3 });
    expect([idsOf(last), last.total, last.next_offset]).toEqual(['d', 4, null]);
    for (const [filter, ids] of [
      [{ host: 'A.example' }, 'ab'],
      [{ host: 'https://a.example/' }, 'ab'],
      [{ host: 'b.example:8080' }, 'c'],
      [{ stage: 'callback' }, 'd'],
      [{ reason: 'http 403' }, 'c'],
      [{ since: '2020-01-02', until: '2020-01-03T17:30:00+05:30' }, 'bc'],
      [{ since: '1h' }, ''],
      [{ ids: ['b', 'c'], host: 'a.example' }, 'b'],
    ]) {
      expect(idsOf(await dead.list(filter))).toBe(ids);
    }
    const { total, groups } = await dead.summary();
    expect([total, groups.length]).toEqual([4, 3]);
    expect(groups[0]).toMatchObject({ host: 'https://a.example', reason: 'HTTP 500', count: 2 });
  });

  test('are replayed to the queue of their stage, with progress', async () => {
    const { app, dead } = await holding(LETTERS);
    const heard = [];
    await dead.replay({ reason: '500' }, { onProgress: (progress) => heard.push(progress) });
    expect(heard.at(-1)).toEqual({ scanned: 4, matched: 3, total: 4 });
    expect(await app.messagesIn(app.queues.api)).toHaveLength(2);
    expect(await app.messagesIn(app.queues.callbacks)).toHaveLength(1);
    expect(idsOf(await dead.list())).toBe('c');
  });

  test('are never all selected by an empty or misspelt selection', async () => {
    const { dead } = await holding(LETTERS);
    for (const selection of [
      {},
      { all: false, host: undefined },
      { ids: [] },
      { all: true, ids: [] },
      { reason: '' },
      { until: '2999-02-31' },
      { all: true, host: null },
      { all: true, hosts: 'a.example' },
    ]) {
      await expect(dead.purge(selection)).rejects.toMatchObject({ name: 'InvalidSelectionError' });
    }
    expect(await dead.purge({ all: true })).toMatchObject({ count: 4 });
    expect((await dead.list()).total).toBe(0);
  });

  test('that somebody else put there can be listed, replayed and purged', async () => {
    const { app, dead } = await holding([
      { body: '{"job_id":7,"url":"http://a.invalid"}', headers: { 'x-retries': 5 } },
      { body: [0xff, 0], headers: { [HEADER.history]: '[null]', [HEADER.deadAt]: 'once' } },
    ]);
    const { items } = await dead.list();
    expect(items).toMatchObject([
      { job_id: '7', host: null },
      { job: { size: 2 }, history: [], dead_at: null },
    ]);
    expect((await dead.summary()).total).toBe(2);
    expect((await dead.purge({ ids: [items[1].job_id] })).count).toBe(1);
    expect((await dead.replay({ ids: [7] })).not_found).toEqual([]);
    const [replayed] = await app.messagesIn(app.queues.api);
    expect(replayed.headers).not.toHaveProperty('x-retries');
  });

  test('leave a large job out of a list, and show it on request', async () => {
    const job = { url: 'http://a.invalid', body: 'x'.repeat(1 << 20) };
    const { dead } = await holding([{ ...letter('a'), body: JSON.stringify(job) }]);
    expect((await dead.list()).items[0].job).toEqual({ size: expect.any(Number), omitted: true });
    expect((await dead.show('a')).job).toEqual(job);
  });
});
