import type { IncomingMessage } from 'node:http';
import { PayloadTooLargeException, UnsupportedMediaTypeException } from '@nestjs/common';
import getRawBody, { type RawBodyError } from 'raw-body';

export const MAX_BODY_BYTES = 16 * 1024 * 1024;

/**
 * The bytes, whatever the content type: `curl -d` calls JSON a form. A form of another site is
 * stopped by its `Origin`, and nothing is read until the guard has passed the request.
 */
export async function readBody(request: IncomingMessage, limit = MAX_BODY_BYTES): Promise<Buffer> {
  const { 'content-length': length, 'content-encoding': encoding = 'identity' } = request.headers;
  if (encoding !== 'identity') {
    throw new UnsupportedMediaTypeException('Send the body without a Content-Encoding');
  }
  try {
    return await getRawBody(request, { length, limit });
  } catch (error) {
    if ((error as RawBodyError).type !== 'entity.too.large') throw error;
    // Most clients read the answer only once they have sent everything.
    request.resume();
    throw new PayloadTooLargeException(`The body is over the limit of ${limit} bytes`);
  }
}
