import type { Socket } from 'node:net';

interface Parser {
  onHeadersComplete(status: number, upgrade: boolean, keepAlive: boolean): number;
}

/**
 * Some servers, IIS among them, send `100 Continue` unasked, which a client must pass over
 * (RFC 9110, 15.2). undici drops the connection instead, so a call that worked would be repeated.
 * It has no option for this, but it does pass over a 102.
 */
export function passOverContinue(socket: Socket): void {
  const key = Object.getOwnPropertySymbols(socket).find((each) => each.description === 'parser');
  const parser = key && (Reflect.get(socket, key) as Parser | null);
  if (!parser) return;
  const onHeadersComplete = parser.onHeadersComplete.bind(parser);
  parser.onHeadersComplete = (status, upgrade, keepAlive) =>
    onHeadersComplete(status === 100 ? 102 : status, upgrade, keepAlive);
}
