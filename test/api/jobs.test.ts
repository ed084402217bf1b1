import { Engine } from '../../src/nest/engine.js';
import { describeEachDriver, target } from '../support/app.js';
import { answerJson } from '../support/target.js';
import { waitFor } from '../support/wait-for.js';
import { serve } from './client.js';

const JOBS = '/consumers/test/jobs';
const job = { url: 'http://partner.invalid/' };

describeEachDriver('Enqueueing over HTTP', (driver) => {
  test('runs what curl -d sends, with its digits and trace context', async () => {
    const [app, partner] = [await serve(driver), await target()];
    const traceparent = `00-${'a'.repeat(32)}-${'b'.repeat(16)}-01`;
    const body = '{"id":9007199254740993,"p":1.10}';
    const { status, json } = await app.post(JOBS, `{"url":"${partner.url}","body":${body}}`, {
      'content-type': 'application/x-www-form-urlencoded',
      traceparent,
    });
    expect(status).toBe(202);
    expect(await app.results()).toMatchObject([{ job_id: json.ids[0] }]);
    expect(partner.calls).toMatchObject([{ body, headers: { traceparent } }]);
  });

  test('has stored a batch when it answers, and none of one with a bad job', async () => {
    const app = await serve(driver, { consumer: { consume: false } });
    const bad = await app.post(JOBS, [job, { ...job, method: 'FETCH' }]);
    expect(bad.status).toBe(400);
    expect(bad.json.message).toMatch(/^index 1: method /);
    const lines = ['a', 'b'].map((job_id) => JSON.stringify({ ...job, job_id })).join('\n');
    expect((await app.post(JOBS, lines)).json).toEqual({ ids: ['a', 'b'] });
    expect(await app.messagesIn(app.queues.api)).toHaveLength(2);
  });

  test('with wait, answers 200 for a result, 502 for a given-up job and 202 if late', async () => {
    const app = await serve(driver, { consumer: { max_tries: 2 } });
    const partner = await target((response, { url }) => {
      if (url !== '/hang') answerJson(response, '{"n":1}', url === '/bad' ? 500 : 200);
    });
    const send = (path, wait) =>
      app.post(`${JOBS}?wait=${wait}`, { url: partner.url + path, job_id: path, error: 'mine' });
    expect(await send('/good', '30s')).toMatchObject({
      status: 200,
      json: { job_id: '/good', response: { body: { n: 1 } } },
    });
    expect(await send('/bad', '30s')).toMatchObject({
      status: 502,
      json: { job_id: '/bad', tries: 2, error: expect.stringContaining('HTTP 500') },
    });
    expect(await send('/hang', '50ms')).toMatchObject({ status: 202, json: { ids: ['/hang'] } });
  });
});

describe('Enqueueing over HTTP', () => {
  test.each([
    ['an unknown consumer', '/consumers/other/jobs', job, 404, 'configured: test'],
    ['a job with no url', JOBS, {}, 400, 'url'],
    ['no body', JOBS, '', 400, 'is empty'],
    ['a wait with no unit', `${JOBS}?wait=10`, job, 400, 'wait must be a duration'],
    ['a wait for a batch', `${JOBS}?wait=1s`, [job, job], 400, 'one job'],
    ['an unknown parameter', `${JOBS}?delay=1s`, job, 400, 'only query parameter'],
    ['a job over its limit', JOBS, { ...job, body: 'x'.repeat(9 << 20) }, 413, 'max_job_size'],
    ['too many jobs', JOBS, Array(100_001).fill(0), 413, 'at most 100000'],
    ['a broken path', '/consumers/%zz/jobs', job, 400, 'decode'],
    ['an unknown route', '/jobs', job, 404, '/jobs'],
  ])('refuses %s', async (_what, path, body, status, message) => {
    const app = await serve('embedded');
    const { json } = await app.post(path, body);
    expect(json).toMatchObject({ statusCode: status, message: expect.stringContaining(message) });
  });

  test('refuses a body over the limit, whether or not it states its length', async () => {
    const app = await serve('embedded');
    const chunked = await app.post(JOBS, Buffer.alloc(17 << 20), {
      'transfer-encoding': 'chunked',
    });
    expect(chunked.status).toBe(413);
    const neverSent = await app.post(JOBS, '', { 'content-length': 2 ** 31, connection: 'close' });
    expect(neverSent.status).toBe(413);
  });

  test('tells a waiting caller that its job is stored when the process stops', async () => {
    const app = await serve('embedded', { consumer: { consume: false } });
    const answered = app.post(`${JOBS}?wait=1m`, job);
    await waitFor(async () => (await app.broker.stats(app.queues.api)).ready === 1);
    await app.nest.get(Engine).close();
    expect(await answered).toMatchObject({ status: 202, json: { ids: [expect.any(String)] } });
  });
});
