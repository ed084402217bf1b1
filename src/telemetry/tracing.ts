import type { Caller } from '../http/caller.js';

export function withTracing(caller: Caller, _consumer: string): Caller {
  return caller;
}
