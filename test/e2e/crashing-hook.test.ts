import { fileURLToPath } from 'node:url';
import { afterTest, describeEachDriver, startApp, target } from '../support/app.js';
import { spawnService, writeConfig } from '../support/service-process.js';
import { answerJson } from '../support/target.js';

const APP = fileURLToPath(new URL('crashing-app.js', import.meta.url));

describeEachDriver('a hook that ends the process', (driver) => {
  test('makes a dead letter of its job, and the jobs in flight beside it succeed', async () => {
    const a = await target((response, { headers }) =>
      setTimeout(() => answerJson(response), headers['idempotency-key'] === 'poison' ? 50 : 150),
    );
    const observer = await startApp(driver, { consumer: { consume: false } });
    const files = writeConfig({
      ...observer.config,
      'test-consumer': { ...observer.config['test-consumer'], consume: true },
    });
    const ids = ['a', 'b', 'c', 'poison', 'd', 'e'];
    await observer.publish(ids.map((id) => ({ job_id: id, url: a.url })));

    let worker;
    let crashes = 0;
    const supervise = async () => {
      while ((await (worker = spawnService(files, [APP])).exited) === 7) crashes++;
    };
    const supervised = supervise();
    afterTest(() => (worker.stop('SIGKILL'), supervised));

    const dead = await observer.deadLetters();
    const results = await observer.results(5);
    expect(dead.map(({ headers }) => headers)).toMatchObject([
      { 'x-queuepro-id': 'poison', 'x-queuepro-reason': expect.stringContaining('crashed') },
    ]);
    expect([...new Set(results.map((result) => result.job_id))].sort()).toEqual([
      'a',
      'b',
      'c',
      'd',
      'e',
    ]);
    expect(crashes).toBe(4);
  });
});
