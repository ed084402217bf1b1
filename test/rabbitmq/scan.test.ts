import { describe, expect, test } from '@jest/globals';
import { describeRabbitMq, rabbitMqUrl } from '../support/rabbitmq.js';
import { makeTopology, outgoing, scanTexts, useRabbitMq } from '../support/rabbitmq-fixture.js';

describeRabbitMq('scanning a queue on RabbitMQ', () => {
  const { open } = useRabbitMq(rabbitMqUrl);
  const all = Array.from({ length: 3_000 }, (_, n) => String(n));

  describe.each(['classic', 'quorum'])('of type %s', (queueType) => {
    async function filled() {
      const names = makeTopology();
      const broker = open({ queueType });
      broker.declare(names.topology);
      await broker.publish(all.map((text) => outgoing(names.dead, text)));
      return { ...names, broker };
    }

    test('keeps the order through short and full looks', async () => {
      const { broker, dead } = await filled();

      for (const limit of [10, 500, 10, 3_000, 10, 500, Infinity]) {
        expect(await scanTexts(broker, dead, limit)).toEqual(all.slice(0, limit));
      }
    });

    test('moves some messages and leaves the others in order', async () => {
      const { broker, dead, api } = await filled();
      const moves = (text) => text.endsWith('7');

      await broker.scan(dead, ({ body }) =>
        moves(String(body)) ? { successors: [outgoing(api, body)] } : 'keep',
      );

      expect(await scanTexts(broker, api)).toEqual(all.filter(moves));
      expect(await scanTexts(broker, dead)).toEqual(all.filter((text) => !moves(text)));
    });

    test('shows every message to each of several scans at once', async () => {
      const { broker, dead } = await filled();

      const looks = [broker, broker, open()].map((each) => scanTexts(each, dead));

      expect(await Promise.all(looks)).toEqual([all, all, all]);
    });
  });
});
