import { describeEachDriver, target } from '../support/app.js';
import { answerJson } from '../support/target.js';
import { waitFor } from '../support/wait-for.js';
import { serve } from './client.js';

const DEAD = '/consumers/test/dead';
const failing = (response) => answerJson(response, '{}', 500);

describeEachDriver('Dead letters over HTTP', (driver) => {
  test('a replay keeps the id and has fresh tries', async () => {
    const app = await serve(driver, { consumer: { max_tries: 2 } });
    const partner = await target((response, _call, count) =>
      answerJson(response, '{}', count < 4 ? 500 : 200),
    );
    await app.publish({ url: partner.url });
    await app.deadLetters();
    const [item] = (await app.get(`${DEAD}?host=127.0.0.1&since=1h&reason=`)).json.items;
    expect(item).toMatchObject({
      stage: 'call',
      host: partner.url,
      tries: 2,
      job: { url: partner.url },
      history: [{ try: 1 }, { try: 2, status: 500 }],
    });
    expect((await app.get(`${DEAD}/${item.job_id}`)).json).toEqual(item);

    const { json } = await app.post(`${DEAD}/replay`, { ids: [item.job_id, 'unknown'] });
    expect(json).toEqual({ count: 1, not_found: ['unknown'], dry_run: false });
    expect(await app.results()).toMatchObject([{ job_id: item.job_id, tries: 2 }]);
    const keys = partner.calls.map(({ headers }) => headers['idempotency-key']);
    expect(keys).toEqual(Array(4).fill(item.job_id));
    expect((await app.get(`${DEAD}/${item.job_id}`)).status).toBe(404);
  });

  test("a callback's replay calls only the callback", async () => {
    const [app, partner, hook] = [await serve(driver), await target(), await target(failing)];
    await app.publish({ url: partner.url, callback_data: { url: hook.url } });
    await app.deadLetters();
    expect((await app.get(`${DEAD}-summary`)).json).toMatchObject({
      total: 1,
      groups: [{ host: hook.url, stage: 'callback', reason: 'HTTP 500', count: 1 }],
    });
    hook.answer = (response) => answerJson(response);
    await app.post(`${DEAD}/replay`, { all: true });
    await waitFor(() => hook.calls.length === 6);
    expect(hook.calls[5].body).toBe(hook.calls[0].body);
    expect(partner.calls).toHaveLength(1);
    expect(await app.results()).toHaveLength(1);
  });

  test('no answer holds a password, even one that the target echoes', async () => {
    const password = 'very-distinctive-pw';
    const base64 = Buffer.from(`svc:${password}`).toString('base64');
    const app = await serve(driver, { consumer: { max_tries: 2 } });
    const partner = await target((response, { headers }, count) =>
      count > 1 ? response.destroy() : answerJson(response, JSON.stringify(headers), 403),
    );
    const job = { url: `${partner.url}?key=${password}`, authentication: `svc:${password}` };
    const broken = JSON.stringify(job).slice(0, -1);
    const answers = [
      await app.post('/consumers/test/jobs?wait=30s', { ...job, job_id: 'a' }),
      await app.post('/consumers/test/jobs', broken),
    ];
    await app.publish([broken, { ...job, method: 'FETCH' }]);
    await app.deadLetters(3);
    for (const path of [DEAD, `${DEAD}/a`, `${DEAD}-summary`, '/consumers']) {
      answers.push(await app.get(path));
    }
    expect(answers.map(({ status }) => status)).toEqual([502, 400, 200, 200, 200, 200]);
    const shown = answers.map(({ text }) => text).join() + JSON.stringify(app.lines);
    expect(shown).not.toContain(password);
    expect(shown).not.toContain(base64);
  });
});

test('a purge that is unclear, or only a dry run, deletes nothing', async () => {
  const app = await serve('embedded');
  await app.publish('not a job');
  await app.deadLetters();
  const unclear = ['', 'null', [], {}, { all: 'false' }, { all: true, dry_run: 'true' }];
  for (const body of [...unclear, { all: true, dryRun: true }]) {
    expect((await app.post(`${DEAD}/purge`, body)).status).toBe(400);
  }
  expect((await app.post(`${DEAD}/purge?dry_run=true`, { all: true })).status).toBe(400);
  expect((await app.post(`${DEAD}/purge`, { all: true, dry_run: true })).json.count).toBe(1);
  expect((await app.post(`${DEAD}/purge`, { stage: 'invalid' })).json.count).toBe(1);
  expect((await app.get(DEAD)).json).toEqual({ items: [], total: 0, next_offset: null });
});

test.each(['limit=0', 'limit=many', 'offset=-1', 'stage=dead', 'since=yesterday', 'hots=a'])(
  'a list with %s is refused, naming it',
  async (query) => {
    const { status, json } = await (await serve('embedded')).get(`${DEAD}?${query}`);
    expect(status).toBe(400);
    expect(json.message).toContain(query.split('=')[0]);
  },
);
