import type { AxiosRequestConfig, AxiosResponse } from 'axios';
import { errorMessage } from '../error-message.js';
import { formatDuration } from '../job/duration.js';
import { CallResponse } from '../job/response.js';
import { within } from '../within.js';
import type { AxiosHandle, OutgoingCall } from './axios-handle.js';
import type { CallOutcome } from './outcome.js';

function serialize(data: unknown): string {
  return typeof data === 'string' ? data : (JSON.stringify(data) ?? '');
}

function isResponse(value: unknown): value is AxiosResponse<unknown> {
  const { status, headers } = Object(value) as Partial<AxiosResponse>;
  return typeof status === 'number' && headers !== undefined && 'data' in (value as object);
}

/**
 * Makes a job's call through axios. Parsing JSON loses digits, so both bodies keep their original
 * bytes unless an interceptor changes them.
 */
export function callThroughInterceptors(
  handle: AxiosHandle,
  call: OutgoingCall,
  timeoutMs: number,
  send: (call: OutgoingCall) => Promise<CallOutcome>,
): Promise<CallOutcome> {
  const { defaults } = handle.instance;
  const text = call.body?.toString();
  let sending: Promise<CallOutcome> | undefined;
  let sent: CallOutcome | undefined;
  let ownError: unknown;
  let untouchedData: string | undefined;

  const failed = (message: string): CallOutcome => ({
    error: { kind: 'interceptor', message, received: sent?.response },
  });

  const request: AxiosRequestConfig = {
    url: call.origin + call.path,
    allowAbsoluteUrls: true,
    method: call.method,
    headers: { ...call.headers },
    data: text,
    timeout: timeoutMs,
    transformRequest: [
      (data: unknown) => (data === text ? call.body : data),
      ...[defaults.transformRequest ?? []].flat(),
    ],
    transformResponse: [
      ...[defaults.transformResponse ?? []].flat(),
      (data: unknown) => ((untouchedData = serialize(data)), data),
    ],
    adapter: async (config) => {
      const changed = await handle.toCall(config);
      sending = send({ ...changed, credential: call.credential });
      sent = await sending;
      sending = undefined;
      try {
        return handle.settle(sent, config);
      } catch (error) {
        ownError = error;
        throw error;
      }
    },
  };

  const adopt = (answer: unknown): CallOutcome => {
    // Many interceptors unwrap `response.data`, which says nothing new about the call.
    if (!isResponse(answer)) return sent ?? failed('an interceptor gave no response');
    const data = serialize(answer.data);
    const original = data === untouchedData ? sent?.response : undefined;
    const headers = Object.fromEntries(
      Object.entries(answer.headers).map(([name, value]) => [name.toLowerCase(), String(value)]),
    );
    const body = original?.body ?? (Buffer.isBuffer(answer.data) ? answer.data : Buffer.from(data));
    const truncated = sent?.response?.truncated ?? false;
    return { response: new CallResponse(answer.status, headers, body, truncated, call.method) };
  };

  const outcome = handle.instance
    .request(request)
    .then(adopt)
    .catch((error: unknown) =>
      sent && ownError && error === ownError
        ? sent
        : failed(`an interceptor threw: ${errorMessage(error)}`),
    );
  // A send under way has the same deadline, and may end in a response even then.
  return within(timeoutMs, outcome, () =>
    sending
      ? sending.then((atDeadline) => within(0, outcome, () => atDeadline))
      : failed(`an interceptor did not finish within ${formatDuration(timeoutMs)}`),
  );
}
