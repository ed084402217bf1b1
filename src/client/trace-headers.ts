import { isSpanContextValid, trace } from '@opentelemetry/api';
import type { MessageHeaders } from '../broker/broker.js';

/** The active OpenTelemetry span as W3C headers, whichever propagator the app has chosen. */
export function activeTraceHeaders(): MessageHeaders {
  const span = trace.getActiveSpan()?.spanContext();
  if (!span || !isSpanContextValid(span)) return {};
  const flags = span.traceFlags.toString(16).padStart(2, '0');
  const tracestate = span.traceState?.serialize();
  return {
    traceparent: `00-${span.traceId}-${span.spanId}-${flags}`,
    ...(tracestate && { tracestate }),
  };
}
