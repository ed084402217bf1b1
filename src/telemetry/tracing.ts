import {
  type Attributes,
  type Context,
  context,
  createContextKey,
  createTraceState,
  isSpanContextValid,
  ProxyTracer,
  ROOT_CONTEXT,
  type Span,
  type SpanContext,
  SpanKind,
  SpanStatusCode,
  trace,
} from '@opentelemetry/api';
import type { TryContext } from '../consumer/runner.js';
import { traceContextOf } from '../consumer/trace-context.js';
import type { Caller } from '../http/caller.js';
import type { CallOutcome } from '../http/outcome.js';
import type { Call } from '../job/job.js';
import { showCall } from '../job/redact.js';
import { is2xx } from '../retry/success.js';

/**
 * The SDK's own key. Without it undici's instrumentation would add a second span, with the query's
 * values in it, and a second `traceparent`, which makes both invalid.
 */
const SUPPRESS_TRACING = createContextKey('OpenTelemetry SDK Context Key SUPPRESS_TRACING');

/** Gives each try a client span, whenever the process has an OpenTelemetry SDK. */
export function withTracing(caller: Caller, consumer: string): Caller {
  return {
    get intercepted() {
      return caller.intercepted;
    },
    secrets: (call) => caller.secrets(call),
    call(call, thisTry: TryContext) {
      // Asked for each time: an SDK may be registered later, through another copy of the API.
      const tracer = trace.getTracer('queuepro');
      if (tracer instanceof ProxyTracer) return caller.call(call, thisTry);

      const parent = parentOf(thisTry.traceHeaders ?? traceContextOf(call.headers));
      const attributes = attributesOf(call, thisTry, consumer);
      const span = tracer.startSpan(call.method, { kind: SpanKind.CLIENT, attributes }, parent);
      const traced = sentFrom(span.spanContext(), call);
      const during = trace.setSpan(parent, span).setValue(SUPPRESS_TRACING, true);
      return context
        .with(during, () => caller.call(traced, { ...thisTry, traceHeaders: undefined }))
        .then((outcome) => end(span, outcome));
    },
  };
}

/** Never the active context, which is that of whatever happened to wake the worker. */
function parentOf({ traceparent, tracestate }: Record<string, string> = {}): Context {
  const [, traceId = '', spanId = '', flags = ''] = traceparent?.split('-') ?? [];
  const parent: SpanContext = {
    traceId,
    spanId,
    traceFlags: parseInt(flags, 16),
    traceState: tracestate ? createTraceState(tracestate) : undefined,
    isRemote: true,
  };
  return isSpanContextValid(parent) ? trace.setSpanContext(ROOT_CONTEXT, parent) : ROOT_CONTEXT;
}

/** The span's context replaces any that the job has in its own headers. */
function sentFrom(span: SpanContext, call: Call): Call {
  if (!isSpanContextValid(span)) return call;
  const flags = span.traceFlags.toString(16).padStart(2, '0');
  const headers: Record<string, string> = {
    ...call.headers,
    traceparent: `00-${span.traceId}-${span.spanId}-${flags}`,
    tracestate: span.traceState?.serialize() ?? '',
  };
  if (!headers.tracestate) delete headers.tracestate;
  return { ...call, headers };
}

function attributesOf(call: Call, thisTry: TryContext, consumer: string): Attributes {
  const { protocol, hostname, port } = new URL(call.origin);
  return {
    'http.request.method': call.method,
    'url.full': showCall(call),
    'server.address': hostname.replace(/^\[|\]$/g, ''),
    'server.port': Number(port || (protocol === 'https:' ? 443 : 80)),
    ...(thisTry.try > 1 && { 'http.request.resend_count': thisTry.try - 1 }),
    'queuepro.consumer': consumer,
    'queuepro.job_id': thisTry.jobId,
    'queuepro.stage': thisTry.stage,
    'queuepro.try': thisTry.try,
  };
}

/** An error's message is left out, since an interceptor's may hold a secret. */
function end(span: Span, outcome: CallOutcome): CallOutcome {
  const { response, error } = outcome;
  if (response) span.setAttribute('http.response.status_code', response.status);
  if (error || !is2xx(response.status)) {
    span.setAttribute('error.type', error ? error.kind : String(response.status));
    span.setStatus({ code: SpanStatusCode.ERROR });
  }
  span.end();
  return outcome;
}
