import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { startApp } from '../support/app.js';

/** Not `fetch`, which drops a `Host` header. Text and bytes go as they are. */
export function call(url, { method = 'GET', headers = {}, body = undefined } = {}) {
  const sent = typeof body === 'object' && !Buffer.isBuffer(body) ? JSON.stringify(body) : body;
  return new Promise((resolve, reject) => {
    const answered = async (response) => {
      const raw = await text(response);
      const isJson = response.headers['content-type']?.includes('json');
      const { statusCode: status, headers } = response;
      resolve({ status, headers, text: raw, json: isJson ? JSON.parse(raw) : undefined });
    };
    request(url, { method, headers }, answered).on('error', reject).end(sent);
  });
}

/** `startApp` with its HTTP API open. */
export async function serve(driver, options = {}) {
  const app = await startApp(driver, { ...options, serve: true });
  return {
    ...app,
    get: (path, headers?) => call(app.url + path, { headers }),
    post: (path, body, headers?) => call(app.url + path, { method: 'POST', body, headers }),
  };
}
