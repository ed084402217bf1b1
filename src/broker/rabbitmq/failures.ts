import { errorMessage } from '../../error-message.js';

export const NO_ROUTE = 312;
export const ACCESS_REFUSED = 403;
export const NOT_FOUND = 404;
export const RESOURCE_LOCKED = 405;
export const PRECONDITION_FAILED = 406;

/** The message itself is at fault, so sending it again cannot help. */
export class UnstorableError extends Error {
  override readonly name = 'UnstorableError';
}

/** The AMQP reply code, if the error is an answer from the broker. */
export function replyCode(error: unknown): number | undefined {
  const { code } = Object(error) as { code?: unknown };
  return typeof code === 'number' ? code : undefined;
}

export function withoutCredentials(url: string): string {
  if (!URL.canParse(url)) return 'a malformed URL';
  const { protocol, host, pathname } = new URL(url);
  return `${protocol}//${host}${pathname}`;
}

export function explainConnectFailure(error: unknown, url: string): string {
  const where = `RabbitMQ at ${withoutCredentials(url)}`;
  const cause = errorMessage(error);
  if (/ACCESS.REFUSED/.test(cause))
    return `${where} refused the login: wrong user name or password`;
  // amqplib keeps the broker's reason to itself, but only the virtual host is checked at this step.
  if (cause.includes('Expected ConnectionOpenOk')) {
    return `${where} refused the virtual host: it does not exist, or this user may not use it`;
  }
  if (/certificate|SSL|TLS/.test(cause)) return `The TLS handshake with ${where} failed: ${cause}`;
  return `${where} is unreachable: ${cause}`;
}

/** RabbitMQ closes a channel on which a delivery has been unsettled for `consumer_timeout`. */
export function isConsumerTimeout(error: Error): boolean {
  return /delivery acknowledgement on channel \d+ timed out/.test(error.message);
}
