import { CrashGuard } from '../../src/consumer/crash-guard.js';
import { Solitude } from '../../src/consumer/solitude.js';

test('the runner sees that a suspect was taken back while it waited', async () => {
  const delivery = { headers: { 'x-queuepro-crashes': 2 }, redelivered: false, revoked: false };
  const seen = [];
  const runner = {
    async handle(suspect) {
      seen.push(suspect.revoked);
      delivery.revoked = true;
      seen.push(suspect.revoked);
      return { successors: [] };
    },
  };
  await new CrashGuard(runner, {}, new Solitude()).handle(delivery, {});
  expect(seen).toEqual([false, true]);
});
