import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { context, propagation, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import {
  InMemorySpanExporter,
  NodeTracerProvider,
  SimpleSpanProcessor,
} from '@opentelemetry/sdk-trace-node';
import { BaseConsumer, Consumer } from '../../src/index.js';
import { afterTest, describeEachDriver, startApp, target } from '../support/app.js';
import { answerJson } from '../support/target.js';
import { waitFor } from '../support/wait-for.js';

const traceId = '0af7651916cd43dd8448eb211c80319c';
const spanId = 'b7ad6b7169203331';
const producer = { traceparent: `00-${traceId}-${spanId}-01`, tracestate: 'shop=1' };

const failsOnce = (response, _call, count) => answerJson(response, '{}', count === 1 ? 503 : 200);
const contextsOf = (...targets) =>
  targets.flatMap(({ calls }) =>
    calls.map(({ headers: { traceparent, tracestate } }) => ({ traceparent, tracestate })),
  );
const traceparentOf = (span) => `00-${span.spanContext().traceId}-${span.spanContext().spanId}-01`;

/** Returns a function that waits for that many spans. */
function registerSdk() {
  const exporter = new InMemorySpanExporter();
  new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
  afterTest(() => [trace, context, propagation].forEach((api) => api.disable()));
  return (count) =>
    waitFor(() => exporter.getFinishedSpans().length >= count && exporter.getFinishedSpans());
}

describeEachDriver("a producer's traceparent", (driver) => {
  test('reaches every try and the callback unchanged when there is no SDK', async () => {
    const [a, b] = [await target(failsOnce), await target(failsOnce)];
    const app = await startApp(driver);
    await app.publish({ url: a.url, callback_data: { url: b.url } }, producer);
    await waitFor(() => b.calls.length === 2);
    expect(contextsOf(a, b)).toEqual([producer, producer, producer, producer]);
  });

  test.each(['message', 'job'])(
    "in the %s's headers is the parent of a span per try",
    async (place) => {
      const [a, b] = [await target(failsOnce), await target(failsOnce)];
      const app = await startApp(driver);
      const spansOf = registerSdk();
      const job = { url: a.url, callback_data: { url: b.url } };
      await (place === 'job'
        ? app.publish({ ...job, headers: producer })
        : app.publish(job, producer));

      const spans = await spansOf(4);
      const { ERROR, UNSET } = SpanStatusCode;
      expect(spans.map(({ status }) => status.code)).toEqual([ERROR, UNSET, ERROR, UNSET]);
      for (const span of spans) {
        expect(span).toMatchObject({
          kind: SpanKind.CLIENT,
          parentSpanContext: { traceId, spanId },
        });
      }
      expect(contextsOf(a, b)).toEqual(
        spans.map((span) => ({ traceparent: traceparentOf(span), tracestate: 'shop=1' })),
      );
    },
  );
});

describe('with an SDK', () => {
  test('a span describes its try without secrets', async () => {
    const spansOf = registerSdk();
    const a = await target((response, _call, count) =>
      count === 1 ? response.destroy() : answerJson(response, '{}', 403),
    );
    const app = await startApp('embedded', { consumer: { max_tries: 2 } });
    await app.publish({
      job_id: 'j1',
      url: `${a.url.replace('//', '//ann:hunter2@')}/m?key=hunter2`,
    });

    const [first, second] = await spansOf(2);
    expect(first.attributes['error.type']).toBe('reset');
    expect(first.parentSpanContext).toBeUndefined();
    expect(second.name).toBe('POST');
    expect(second.attributes).toEqual({
      'http.request.method': 'POST',
      'http.request.resend_count': 1,
      'http.response.status_code': 403,
      'error.type': '403',
      'url.full': `${a.url}/m?key=[hidden]`,
      'server.address': '127.0.0.1',
      'server.port': Number(new URL(a.url).port),
      'queuepro.consumer': 'test',
      'queuepro.job_id': 'j1',
      'queuepro.stage': 'call',
      'queuepro.try': 2,
    });
  });

  test('a trace that the producer did not sample goes on unsampled', async () => {
    const spansOf = registerSdk();
    const a = await target();
    const app = await startApp('embedded');
    await app.publish({ url: a.url }, { traceparent: `00-${traceId}-${spanId}-00` });
    await app.results();
    expect(a.calls[0].headers.traceparent).toMatch(new RegExp(`^00-${traceId}-\\w{16}-00$`));
    expect(await spansOf(0)).toEqual([]);
  });

  test('instrumentation of undici adds no second span or traceparent', async () => {
    let requests = 0;
    const instrument = ({ request }) => {
      requests++;
      const span = trace.getTracer('undici').startSpan('POST');
      const setter = { set: (_carrier, name, value) => request.addHeader(name, value) };
      propagation.inject(trace.setSpan(context.active(), span), {}, setter);
      span.end();
    };
    subscribe('undici:request:create', instrument);
    afterTest(() => unsubscribe('undici:request:create', instrument));
    const spansOf = registerSdk();
    const a = await target(failsOnce);
    const app = await startApp('embedded');
    await app.publish({ url: a.url });
    await app.results();
    expect(requests).toBe(2);
    expect(a.calls.map(({ headers }) => headers.traceparent)).toEqual(
      (await spansOf(2)).map(traceparentOf),
    );
  });

  test("an interceptor runs inside the try's span", async () => {
    let active;
    @Consumer('test')
    class Intercepting extends BaseConsumer {
      onModuleInit() {
        this.http.interceptors.request.use(
          (request) => ((active = trace.getActiveSpan()), request),
        );
      }
    }
    const spansOf = registerSdk();
    const a = await target();
    const app = await startApp('embedded', { providers: [Intercepting] });
    await app.publish({ url: a.url });
    const [span] = await spansOf(1);
    expect(traceparentOf(active)).toBe(traceparentOf(span));
  });
});
