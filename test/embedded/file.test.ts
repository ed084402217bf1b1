import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import Sqlite from 'libsql';
import { BrokerUnavailableError } from '../../src/broker/broker.js';
import { LISTENER_BACKLOG } from '../../src/broker/embedded/queues.js';
import { collect, numbered, outgoing, text, useDataDir } from '../fixtures/embedded/harness.js';
import { waitFor } from '../support/wait-for.js';

const place = useDataDir();

function createFile(sql) {
  mkdirSync(place.dataDir);
  const database = new Sqlite(place.file);
  database.exec(sql);
  database.close();
}

test('opens a file of format 1, with its messages and routes', async () => {
  createFile(readFileSync(new URL('../fixtures/embedded/format-1.sql', import.meta.url), 'utf8'));
  const broker = place.open({ name: 'other', queues: [], exchanges: [] });
  const seen = collect(broker, 'inbox');
  await waitFor(() => seen.length === 3);

  expect(seen.map(text)).toEqual(['held', 'ready', 'due']);
  expect(seen.map(({ redelivered }) => redelivered)).toEqual([true, false, false]);
  expect(seen[0]).toMatchObject({ headers: { try: 2 }, properties: { messageId: 'm-1' } });
  expect(await broker.waiting('shop')).toBe(1);
  await broker.publish([outgoing('', 'a', { to: { exchange: 'jobs', routingKey: 'done' } })]);
  expect((await broker.stats('outbox')).ready).toBe(1);
});

test('refuses a newer format, and leaves the file as it is', () => {
  createFile('PRAGMA user_version = 2');
  const before = readFileSync(place.file);
  expect(() => place.open()).toThrow(/queuepro\.db: it has format 2.*Upgrade QueuePro/);
  expect(readFileSync(place.file).equals(before)).toBe(true);
});

test('names a file that is not a database', () => {
  mkdirSync(place.dataDir);
  writeFileSync(place.file, 'some notes\n'.repeat(100));
  expect(() => place.open()).toThrow(/queuepro\.db: file is not a database/);
});

test('keeps its directory and data private', async () => {
  await place.open().publish([outgoing('inbox', 'secret')]);
  const paths = ['', ...readdirSync(place.dataDir)].map((name) => join(place.dataDir, name));
  expect(paths).toContain(`${place.file}-wal`);
  expect(paths.filter((path) => statSync(path).mode & 0o077)).toEqual([]);
});

test('stores what was published just before close, and then lets go of the file', async () => {
  const broker = place.open();
  await broker.listen(() => undefined);
  await Promise.all([broker.publish([outgoing('inbox', 'a')]), broker.close()]);
  // SQLite removes the write-ahead log when the last connection really closes.
  expect(readdirSync(place.dataDir, { recursive: true }).sort()).toEqual([
    'locks',
    join('locks', 'write'),
    'queuepro.db',
  ]);
  expect((await place.open().stats('inbox')).ready).toBe(1);
});

test('reuses the space of settled messages', async () => {
  const sizes = [];
  for (let round = 0; round < 4; round++) {
    const broker = place.open();
    await broker.publish(numbered(100).map(() => outgoing('inbox', Buffer.alloc(20_000))));
    const seen = collect(broker, 'inbox');
    await waitFor(() => seen.length === 100);
    await broker.close();
    sizes.push(statSync(place.file).size);
  }
  expect(sizes[3]).toBeLessThan(sizes[0] * 1.1);
});

test('outlasts a lock: reads go on, a publish gives up, a settlement does not', async () => {
  const broker = place.open();
  const outsider = new Sqlite(place.file);
  let runs = 0;
  await broker.publish([outgoing('inbox', 'a')]);
  await broker.stats('inbox');
  broker.consume('inbox', 1, async () => {
    runs++;
    outsider.exec('BEGIN IMMEDIATE');
    return { successors: [outgoing('outbox', 'b')] };
  });
  await waitFor(() => runs === 1);

  expect(await broker.stats('outbox')).toEqual({ ready: 0, consumers: 0 });
  await expect(broker.publish([outgoing('outbox', 'c')])).rejects.toThrow(BrokerUnavailableError);
  expect(await waitFor(() => broker.problem)).toMatch(/keeps .*queuepro\.db locked/);
  outsider.close();
  await waitFor(async () => (await broker.stats('outbox')).ready === 1);
  expect([runs, broker.problem]).toEqual([1, undefined]);
});

test('stores none of a publish when one message is refused', async () => {
  const broker = place.open();
  const refused = outgoing('inbox', 'b', { headers: { big: 1n } });
  await expect(broker.publish([outgoing('inbox', 'a'), refused])).rejects.toThrow(/must be JSON/);
  expect([(await broker.stats('inbox')).ready, broker.problem]).toEqual([0, undefined]);
});

test('serves more due and expired messages than one sweep takes, and delivers no expired one', async () => {
  const first = place.open();
  await first.publish([
    ...numbered(2500).map(() => outgoing('inbox', 'stale', { expiresMs: 100 })),
    ...numbered(2500).map(() => outgoing('inbox', 'due', { delayMs: 100 })),
  ]);
  const expiredAt = Date.now() + 102;
  await first.close();
  await waitFor(() => Date.now() > expiredAt);

  const broker = place.open();
  const seen = collect(broker, 'inbox');
  await waitFor(() => seen.length >= 2500);
  expect(new Set(seen.map(text))).toEqual(new Set(['due']));
  expect([(await broker.stats('inbox')).ready, await broker.waiting('shop')]).toEqual([0, 0]);
});

test('bounds the backlog of a listener that falls behind', async () => {
  const broker = place.open();
  let heard = 0;
  const { queue } = await broker.listen(() => heard++);
  const message = outgoing(queue, 'a', { bestEffort: true });
  const backlog = Array(LISTENER_BACKLOG + 1000).fill(message);
  await Promise.all([broker.publish(backlog), broker.publish([message])]);
  await waitFor(async () => (await broker.stats(queue)).ready === 0);
  expect(heard).toBe(backlog.length);
});
