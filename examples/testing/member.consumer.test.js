// Run with: node --test examples/testing/member.consumer.test.js
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { BaseConsumer, giveUp } from 'queuepro';
import { always, testConsumer } from 'queuepro/testing';

class MemberConsumer extends BaseConsumer {
  isSuccess(response) {
    return super.isSuccess(response) && response.json().state === 'ACTIVE';
  }

  handleFailed(failure) {
    if (failure.response?.status === 410) return giveUp('member was deleted');
    return super.handleFailed(failure);
  }
}

const job = { url: 'https://partner.example/members', body: { plan: 'gold' } };

test('a pending member is asked for again until it is active', async () => {
  const kit = testConsumer(MemberConsumer);
  kit.respond({ body: { state: 'PENDING' } }, 'timeout', { body: { state: 'ACTIVE' } });
  kit.enqueue(job);
  await kit.run();
  assert.equal(kit.results[0].tries, 3);
});

test('a partner that stays down gets five tries, two minutes apart', async () => {
  const kit = testConsumer(MemberConsumer).respond(always(503));
  kit.enqueue(job);
  await kit.run();
  const minutes = kit.calls.map((call) => call.atMs / 60_000);
  assert.deepEqual(minutes, [0, 2, 4, 6, 8]);
});

test('a deleted member is given up at once', async () => {
  const kit = testConsumer(MemberConsumer).respond(410);
  kit.enqueue(job);
  await kit.run();
  assert.equal(kit.deadLetters[0].reason, 'Gave up after 1 try: member was deleted');
});
