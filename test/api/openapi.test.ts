import { RequestMethod } from '@nestjs/common';
import { ApiModule } from '../../src/api/api.module.js';
import { DashboardModule } from '../../src/api/dashboard.module.js';
import { document } from '../../src/api/openapi/document.js';
import { target } from '../support/app.js';
import { answerJson } from '../support/target.js';
import { serve } from './client.js';

function routesOf(module) {
  const own = (Reflect.getMetadata('controllers', module) ?? []).flatMap((controller) =>
    Object.values(Object.getOwnPropertyDescriptors(controller.prototype))
      .filter(({ value }) => value && Reflect.hasMetadata('method', value))
      .map(({ value }) => {
        const path = [controller, value].map((part) => Reflect.getMetadata('path', part)).join('/');
        const steps = path.replace(/:(\w+)/g, '{$1}').split('/');
        const method = RequestMethod[Reflect.getMetadata('method', value)].toLowerCase();
        return `${method} /${steps.filter(Boolean).join('/')}`;
      }),
  );
  return [...own, ...(Reflect.getMetadata('imports', module) ?? []).flatMap(routesOf)];
}

test("every route is described, but for the dashboard's own", () => {
  const internal = routesOf(DashboardModule);
  const described = Object.entries(document.paths).flatMap(([path, operations]) =>
    Object.keys(operations).map((method) => `${method} ${path}`),
  );
  const routes = routesOf(ApiModule).filter((route) => !internal.includes(route));
  expect(described.sort()).toEqual(routes.sort());
});

test('every schema that is referred to exists, and every one that exists is used', () => {
  const used = JSON.stringify(document).match(/(?<=#\/components\/schemas\/)\w+/g);
  expect(new Set(used)).toEqual(new Set(Object.keys(document.components.schemas)));
});

test('answers have the fields that are described', async () => {
  const app = await serve('embedded', { consumer: { max_tries: 1 } });
  await app.publish({ url: (await target((response) => answerJson(response, '{}', 500))).url });
  await app.deadLetters();
  const get = async (path) => (await app.get(path)).json;
  const [overview, page] = [await get('/consumers'), await get('/consumers/test/dead')];
  const answers = {
    Overview: overview,
    Consumer: overview.consumers[0],
    Host: overview.consumers[0].hosts[0],
    DeadLetterPage: page,
    DeadLetter: page.items[0],
    DeadLetterSummary: await get('/consumers/test/dead-summary'),
    BulkResult: (await app.post('/consumers/test/dead/purge', { all: true })).json,
    Error: await get('/nowhere'),
  };
  const { schemas } = (await get('/openapi.json')).components;
  for (const [name, answer] of Object.entries(answers)) {
    expect(Object.keys(answer).sort()).toEqual(schemas[name].required.sort());
  }
});
