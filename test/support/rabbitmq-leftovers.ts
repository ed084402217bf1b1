import { connect } from 'amqplib';

const declared = new Set();

/**
 * Notes the queues that this test file declares under names that `isOwn`. A quorum queue
 * reserves three file handles, so some 300 stall a RabbitMQ whose open-file limit is 1,024.
 */
export async function noteDeclaredQueues(url, isOwn) {
  await withChannel(url, (channel) => {
    const prototype = Object.getPrototypeOf(channel);
    const { assertQueue } = prototype;
    prototype.assertQueue = function (name, options) {
      if (name && isOwn(name) && !options?.exclusive) declared.add(name);
      return assertQueue.call(this, name, options);
    };
  });
}

export async function deleteDeclaredQueues(url) {
  const names = [...declared];
  declared.clear();
  await withChannel(url, async (channel) => {
    for (const name of names) await channel.deleteQueue(name);
  });
}

async function withChannel(url, use) {
  const connection = await connect(url);
  try {
    await use((await connection.createChannel()).on('error', () => undefined));
  } finally {
    await connection.close();
  }
}
