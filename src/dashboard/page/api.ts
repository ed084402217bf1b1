import { queryOf } from './route.js';

const TOKEN_KEY = 'queuepro.token';

export class ApiError extends Error {
  constructor(
    message: string,
    readonly status?: number,
    readonly hadToken = false,
  ) {
    super(message);
  }
}

/** The token lasts as long as the tab, and travels only in a header. */
export const token = {
  get: (): string | null => sessionStorage.getItem(TOKEN_KEY),
  set: (value: string): void => sessionStorage.setItem(TOKEN_KEY, value),
  forget: (): void => sessionStorage.removeItem(TOKEN_KEY),
};

/** Relative, so that it holds behind a proxy's path prefix. */
export function pathOf(consumer: string, resource: string): string {
  return `consumers/${encodeURIComponent(consumer)}/${resource}`;
}

export function get<T>(path: string, query: object, signal: AbortSignal): Promise<T> {
  return request(`${path}?${queryOf(query)}`, { signal });
}

export function post<T>(path: string, json: string): Promise<T> {
  return request(path, { method: 'POST', body: json });
}

async function request<T>(path: string, init: RequestInit): Promise<T> {
  const headers = headersFor(init);
  const response = await fetch(path, { ...init, headers }).catch(() => {
    throw new ApiError('The worker does not answer.');
  });
  if (response.ok) return (await response.json()) as T;
  // A proxy's error page is not JSON.
  const { message } = (await response.json().catch(() => ({}))) as { message?: string };
  const { status } = response;
  const hadToken = headers.has('authorization');
  throw new ApiError(message ?? `The answer was HTTP ${status}.`, status, hadToken);
}

function headersFor({ body }: RequestInit): Headers {
  const headers = new Headers(body === undefined ? {} : { 'content-type': 'application/json' });
  const bytes = new TextEncoder().encode(token.get() ?? '');
  // A header takes one character for each byte.
  if (bytes.length > 0) headers.set('authorization', `Bearer ${String.fromCharCode(...bytes)}`);
  return headers;
}
