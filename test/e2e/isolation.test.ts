import { describeEachDriver, startApp, target } from '../support/app.js';
import { answerJson } from '../support/target.js';
import { waitFor } from '../support/wait-for.js';

const times = (count, job) => Array.from({ length: count }, () => job);

/** Holds every call until it recovers. */
async function hangingTarget() {
  const held = [];
  const hanging = await target((response) => held.push(response));
  const recover = () => {
    hanging.answer = (response) => answerJson(response);
    for (const response of held) answerJson(response);
  };
  return Object.assign(hanging, { recover });
}

describeEachDriver('a hanging host', (driver) => {
  const consumer = { concurrency: 16, max_tries: 1, timeout: '5m' };

  test('holds up no other, and its jobs run on another worker when it recovers, with no try spent', async () => {
    const [hanging, healthy] = [await hangingTarget(), await target()];
    const first = await startApp(driver, { consumer, serve: true });
    await first.publish([...times(300, { url: hanging.url }), ...times(100, { url: healthy.url })]);
    await first.results(100);
    expect(hanging.calls.length).toBeLessThanOrEqual(8);
    const overview = async () =>
      (await (await fetch(`${first.url}/consumers`)).json()).consumers[0];
    await waitFor(async () => (await overview()).set_aside === 292);
    await waitFor(async () => (await overview()).hosts[0].state !== 'new');
    expect((await overview()).hosts[0]).toMatchObject({
      origin: hanging.url,
      state: 'silent',
      set_aside: 292,
    });
    await first.nest.close();

    hanging.recover();
    const second = await startApp(driver, { config: first.config });
    const results = await second.results(400);
    expect(results.filter(({ tries }) => tries === 1)).toHaveLength(400);
  });

  test('that takes callbacks holds up no other callbacks', async () => {
    const [a, hanging, healthy] = [await target(), await hangingTarget(), await target()];
    const app = await startApp(driver, { consumer });
    const callingBack = ({ url }) => ({ url: a.url, callback_data: { url } });
    await app.publish([...times(200, callingBack(hanging)), ...times(50, callingBack(healthy))]);
    await waitFor(() => healthy.calls.length === 50);
    await app.results(250);
    hanging.recover();
    await waitFor(() => hanging.calls.length === 200);
    expect(a.calls).toHaveLength(250);
  });

  test('has its jobs given up after max_wait', async () => {
    const hanging = await hangingTarget();
    const app = await startApp(driver, { consumer: { ...consumer, max_wait: '1s' } });
    await app.publish(times(100, { url: hanging.url }));
    const dead = await app.deadLetters(92);
    expect(hanging.calls).toHaveLength(8);
    expect(dead[0].headers).toMatchObject({
      'x-queuepro-stage': 'call',
      'x-queuepro-tries': 0,
      'x-queuepro-reason': expect.stringContaining(`max_wait (1s) for ${hanging.url}`),
    });
    hanging.recover();
  });
});
