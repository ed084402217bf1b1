import { Controller, Get, Inject, Injectable, Module } from '@nestjs/common';
import { lastValueFrom } from 'rxjs';
import { BaseConsumer, Consumer, QueueProClient, QueueProModule } from '../../src/index.js';
import { Engine } from '../../src/nest/engine.js';
import { target } from '../support/app.js';
import { waitFor } from '../support/wait-for.js';
import { configOf, createHost } from './host.js';

@Injectable()
class Rules {
  acceptedPath = '/good';
}

@Consumer('picky')
class PickyConsumer extends BaseConsumer {
  constructor(private readonly rules: Rules) {
    super();
  }

  override isSuccess(_response, job) {
    return job.url.endsWith(this.rules.acceptedPath);
  }
}

@Controller()
class HomeController {
  constructor(@Inject(QueueProClient) readonly jobs: QueueProClient) {}

  @Get()
  home() {
    return 'home';
  }
}

const openPorts = () => process.getActiveResourcesInfo().filter((name) => name === 'TCPServerWrap');

const FOR_ROOT = {
  forRoot: (config) => QueueProModule.forRoot({ config }),
  forRootAsync(config) {
    @Module({ providers: [{ provide: 'CONFIG', useValue: config }], exports: ['CONFIG'] })
    class ConfigModule {}
    return QueueProModule.forRootAsync({
      imports: [ConfigModule],
      inject: ['CONFIG'],
      useFactory: async (injected) => ({ config: injected }),
    });
  },
};

describe.each(Object.keys(FOR_ROOT))('QueueProModule.%s in a host app', (method) => {
  async function start() {
    const config = configOf('embedded', {
      picky: { max_tries: 1 },
      told: { consume: true },
      idle: {},
    });
    const app = await createHost({
      imports: [FOR_ROOT[method](config)],
      providers: [Rules, PickyConsumer],
      controllers: [HomeController],
    });
    return app.init();
  }

  test('adds no port, route or signal handler', async () => {
    const signalHandlers = () =>
      ['SIGINT', 'SIGTERM'].map((signal) => process.listenerCount(signal));
    const before = [openPorts(), signalHandlers()];
    const app = await start();
    expect([openPorts(), signalHandlers()]).toEqual(before);
    const { stack } = app.getHttpAdapter().getInstance().router;
    expect(stack.filter(({ route }) => route).map(({ route }) => route.path)).toEqual(['/']);
  });

  test('runs a subclass and a consumer with consume: true, each by its rules, and no other', async () => {
    const [app, { url }] = [await start(), await target()];
    const { jobs } = app.get(HomeController);
    const send = (consumer, path) => lastValueFrom(jobs.send(consumer, { url: url + path }));
    await expect(send('picky', '/good')).resolves.toMatchObject({ tries: 1 });
    await expect(send('picky', '/bad')).rejects.toThrow('not accepted as a success');
    await expect(send('told', '/bad')).resolves.toMatchObject({ tries: 1 });
    await expect(lastValueFrom(jobs.emit('idle', { url }))).resolves.toEqual(expect.any(String));
    expect(app.get(Engine).workers.map(({ options }) => options.name)).toEqual(['picky', 'told']);
  });
});

test("closing an app lets a call's hooks finish before the providers that they use are destroyed", async () => {
  const order = [];
  let finish;
  @Consumer('slow')
  class SlowConsumer extends BaseConsumer {
    override async isSuccess() {
      await new Promise((resolve) => (finish = resolve));
      order.push('judged');
      return true;
    }
  }
  const app = await createHost({
    imports: [QueueProModule.forRoot({ config: configOf('embedded', { slow: {} }) })],
    providers: [
      SlowConsumer,
      { provide: 'DATABASE', useValue: { onModuleDestroy: () => order.push('destroyed') } },
    ],
  });
  await app.init();
  app.get(QueueProClient).emit('slow', { url: (await target()).url });
  await waitFor(() => finish);
  const closed = app.close();
  setImmediate(finish);
  await closed;
  expect(order).toEqual(['judged', 'destroyed']);
});
