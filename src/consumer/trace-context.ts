import type { MessageHeaders } from '../broker/broker.js';
import { textOf } from './headers.js';

const TRACEPARENT = /^[\da-f]{2}-[\da-f]{32}-[\da-f]{16}-[\da-f]{2}$/;
const TRACESTATE = /^[ -~]{1,512}$/;

/** The W3C trace context in a message's or a call's headers, if it is fit to send on. */
export function traceContextOf(headers: MessageHeaders): Record<string, string> | undefined {
  const traceparent = textOf(headers, 'traceparent');
  if (traceparent === undefined || !TRACEPARENT.test(traceparent)) return undefined;
  const tracestate = textOf(headers, 'tracestate') ?? '';
  return TRACESTATE.test(tracestate) ? { traceparent, tracestate } : { traceparent };
}
