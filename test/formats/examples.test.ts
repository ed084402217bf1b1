import { describeRabbitMq, rabbitMqUrl } from '../support/rabbitmq.js';
import { runExample } from './run-example.js';

test('the request-reply example gets its result on the second try', async () => {
  expect(await runExample('request-reply')).toMatchObject({
    tries: 2,
    response: { body: { price: 42 } },
  });
});

test('the own-format example answers a CloudEvent with one', async () => {
  expect(await runExample('own-format')).toMatchObject({
    type: 'order.shipped',
    subject: 'order-17',
    data: { tracking: 'TRK-1' },
  });
});

describeRabbitMq('Examples of other systems', () => {
  test.each([
    ['obp', { status: { errorCode: '' }, data: { bankId: { value: 'gh.29.uk' } } }],
    ['masstransit', { message: { response: { body: { price: 42 } } } }],
  ])('the %s example prints its reply', async (topic, reply) => {
    expect(await runExample(topic, { RABBITMQ_URL: rabbitMqUrl() })).toMatchObject(reply);
  });
});
