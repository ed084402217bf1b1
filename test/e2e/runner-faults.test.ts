import { jest } from '@jest/globals';
import { HttpCaller } from '../../src/http/caller.js';
import { afterTest, startApp, target } from '../support/app.js';

test('a fault inside a call makes a dead letter, and leaves its slot to the next job', async () => {
  const call = jest.spyOn(HttpCaller.prototype, 'call').mockRejectedValueOnce(new Error('oops'));
  afterTest(() => call.mockRestore());
  const a = await target();
  const app = await startApp('embedded', { consumer: { concurrency: 1 } });
  await app.publish([{ url: a.url }, { job_id: 'next', url: a.url }]);

  expect(await app.results()).toMatchObject([{ job_id: 'next' }]);
  const [{ headers }] = await app.deadLetters();
  expect(headers['x-queuepro-reason']).toBe('QueuePro failed on this job: oops');
});
