import fc from 'fast-check';
import { readJobBatch } from '../../src/admin/job-batch.js';
import { settingsFrom } from '../../src/config/load.js';

const [options] = settingsFrom({ broker: { url: 'embedded' }, 'test-consumer': {} }, {}).consumers;
const read = (text) => readJobBatch(options, Buffer.from(text));
const job = (id) => `{"job_id":"${id}","url":"http://a.invalid","body":[9007199254740993,1.10]}`;

test.each([
  ['one job', job('a'), ['a']],
  ['an empty array', '[]', []],
  ['an array with a job a line', `\ufeff[\n${job('a')},\n${job('b')}\n]\n`, ['a', 'b']],
  ['NDJSON', `\ufeff\r\n${job('a')}\r\n \r\n\t${job('b')} \r\n`, ['a', 'b']],
  ['one job whose second line opens an object', `{"x":\n{},${job('a').slice(1)}`, ['a']],
  ['one job whose first line closes an object', `{"x":{}\n,${job('a').slice(1)}`, ['a']],
])('reads %s with its digits intact', async (_what, text, ids) => {
  expect((await read(text)).map(({ message }) => message.body.toString())).toEqual(
    ids.map(() => expect.stringContaining('[9007199254740993,1.10]')),
  );
  expect((await read(text)).map(({ id }) => id)).toEqual(ids);
});

test.each([
  [`${job('a')}\n\n{"url":5}`, /^line 3: url /],
  [`${job('a')}\nnonsense`, /^line 2: .* not valid JSON/],
  [`{"url":"http://a.invalid"\n${job('a')}`, /^line 1: .* not valid JSON/],
  [`[${job('a')},null]`, /^index 1: a job must be an object/],
  ['{\n  "url": nonsense\n}', /^the message .* position 11/],
  [' \n', /is empty/],
])('says where %j is wrong', async (text, message) => {
  await expect(read(text)).rejects.toThrow(message);
});

test('the same jobs come out however they are laid out', async () => {
  const bodies = fc.array(fc.jsonValue(), { minLength: 1, maxLength: 4 });
  const property = fc.asyncProperty(bodies, fc.nat(2), async (values, indent) => {
    const jobs = values.map((body, id) => ({ body, job_id: `${id}`, url: 'http://a.invalid' }));
    const texts = [
      JSON.stringify(jobs, null, indent),
      jobs.map((j) => JSON.stringify(j)).join('\n'),
    ];
    if (jobs.length === 1) texts.push(JSON.stringify(jobs[0], null, indent));
    for (const text of texts) {
      const found = (await read(text)).map(({ message }) => JSON.parse(message.body));
      expect(JSON.stringify(found)).toBe(JSON.stringify(jobs));
    }
  });
  await fc.assert(property, { seed: 1 });
});

test('a consumer of a foreign format takes no plain jobs', async () => {
  const format = { name: 'obp', forwardTo: 'http://a.invalid' };
  await expect(readJobBatch({ ...options, format }, Buffer.from(job('a')))).rejects.toThrow(
    'has format obp',
  );
});
