import { createRequire } from 'node:module';
import { unescape } from 'node:querystring';
import { Readable } from 'node:stream';
import type {
  AxiosError,
  AxiosInstance,
  AxiosResponse,
  AxiosStatic,
  InternalAxiosRequestConfig as RequestConfig,
} from 'axios';
import type { Call } from '../job/job.js';
import type { CallResponse } from '../job/response.js';
import { basicAuthorization } from './basic.js';
import type { CallerOptions } from './options.js';
import type { CallError, CallOutcome } from './outcome.js';
import { USER_AGENT } from './request.js';

/** A job's call, or one that a subclass makes with any method. */
export type OutgoingCall = Omit<Call, 'method'> & { readonly method: string };

const ERROR_CODES: Partial<Record<CallError['kind'], string>> = {
  timeout: 'ECONNABORTED',
  refused: 'ECONNREFUSED',
  reset: 'ECONNRESET',
  dns: 'ENOTFOUND',
};

/** Strings and buffers as they are; forms, blobs and streams as `fetch` would send them. */
async function readBody(config: RequestConfig): Promise<Buffer | undefined> {
  const data: unknown = config.data;
  if (data === undefined || data === null) return undefined;
  if (Buffer.isBuffer(data)) return data;
  if (typeof data === 'string') return Buffer.from(data);
  const encoded = new Response(data as FormData);
  if (data instanceof FormData) config.headers.setContentType(encoded.headers.get('content-type'));
  return Buffer.from(await encoded.arrayBuffer());
}

function dataOf(response: CallResponse, { responseType }: RequestConfig): unknown {
  if (responseType === 'arraybuffer') return response.body;
  return responseType === 'stream' ? Readable.from(response.body) : response.text;
}

/** Loaded on first use: it slows start-up, and most consumers never ask for it. */
const loadAxios = (): AxiosStatic => createRequire(import.meta.url)('axios') as AxiosStatic;

type Send = (call: OutgoingCall, timeoutMs: number) => Promise<CallOutcome>;

/**
 * The axios instance that subclasses see, and the translation between its calls and ours. It exists
 * before it is connected, so that a subclass can add interceptors in its constructor.
 */
export class AxiosHandle {
  private created: AxiosInstance | undefined;
  private connection: { options: CallerOptions; send: Send } | undefined;

  get instance(): AxiosInstance {
    return (this.created ??= this.create());
  }

  get hasInterceptors(): boolean {
    const { request, response } = this.created?.interceptors ?? {};
    return Boolean(request?.handlers?.some(Boolean) || response?.handlers?.some(Boolean));
  }

  connect(options: CallerOptions, send: Send): void {
    this.connection = { options, send };
  }

  async toCall(config: RequestConfig): Promise<OutgoingCall> {
    const url = URL.parse(this.instance.getUri(config));
    if (url?.protocol !== 'http:' && url?.protocol !== 'https:') {
      throw this.error('expected an absolute http or https URL', 'ERR_INVALID_URL', config);
    }
    const body = await readBody(config);
    const headers: Record<string, string> = {};
    for (const [name, value] of Object.entries(config.headers.toJSON(true))) {
      headers[name.toLowerCase()] = String(value);
    }
    delete headers['content-length'];
    // axios labels even an absent body as a form.
    if (!body && headers['content-type'] === 'application/x-www-form-urlencoded') {
      delete headers['content-type'];
    }
    const { username = unescape(url.username), password = unescape(url.password) } =
      config.auth ?? {};
    if (username || password) headers.authorization = basicAuthorization(username, password);
    const method = (config.method ?? 'get').toUpperCase();
    const path = url.pathname + url.search;
    return { origin: url.origin, path, method, headers, body, credential: undefined };
  }

  /** Returns the response or throws, as axios's own adapters do. */
  settle({ response, error }: CallOutcome, config: RequestConfig): AxiosResponse {
    if (error) throw this.error(error.message, ERROR_CODES[error.kind] ?? 'ERR_NETWORK', config);
    const { status } = response;
    const headers = { ...response.headers };
    const answer = { status, statusText: '', headers, data: dataOf(response, config), config };
    if (!config.validateStatus || config.validateStatus(status)) return answer;
    const code = status >= 400 && status < 500 ? 'ERR_BAD_REQUEST' : 'ERR_BAD_RESPONSE';
    throw this.error(`Request failed with status code ${status}`, code, config, answer);
  }

  private create(): AxiosInstance {
    const instance = loadAxios().create({
      headers: { 'User-Agent': USER_AGENT },
      env: { FormData },
      adapter: (config) => this.adapt(config),
    });
    // Adding an interceptor must not change what a job sends.
    delete instance.defaults.headers.common.Accept;
    return instance;
  }

  private async adapt(config: RequestConfig): Promise<AxiosResponse> {
    if (!this.connection) {
      const message =
        'this.http can make calls from onModuleInit on, in a consumer that is running';
      throw this.error(message, 'ERR_NOT_SUPPORT', config);
    }
    const { options, send } = this.connection;
    const outcome = await send(await this.toCall(config), config.timeout || options.timeoutMs);
    if (!outcome.response?.truncated) return this.settle(outcome, config);
    const message = `response over max_response_size, ${options.maxResponseBytes} bytes`;
    throw this.error(message, 'ERR_BAD_RESPONSE', config);
  }

  /** `config` and `response` hold credentials: code can read them, but loggers do not see them. */
  private error(
    message: string,
    code: string,
    config: RequestConfig,
    response?: AxiosResponse,
  ): AxiosError {
    const error = new (loadAxios().AxiosError)(message, code, config, undefined, response);
    const summary = { name: error.name, message, code, status: response?.status };
    return Object.defineProperties(error, {
      config: { value: config, enumerable: false, writable: true },
      response: { value: response, enumerable: false, writable: true },
      toJSON: { value: () => summary },
    });
  }
}
