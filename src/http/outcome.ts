import type { CallResponse } from '../job/response.js';

/** Why a call got no complete answer. */
export interface CallError {
  readonly kind:
    | 'timeout'
    | 'refused'
    | 'reset'
    | 'dns'
    | 'tls'
    | 'protocol'
    /** The egress guard, or a credential's list of origins, forbids the call. */
    | 'denied'
    /** A token could not be had. */
    | 'credential'
    /** An interceptor on `this.http` threw. */
    | 'interceptor';
  /** A clause without secrets, such as `no answer within 30s`. */
  readonly message: string;
  /** What the target had answered, if an interceptor failed after that. */
  readonly received?: CallResponse;
}

/** A failed call is a value, not an exception. */
export type CallOutcome =
  | { readonly response: CallResponse; readonly error?: undefined }
  | { readonly response?: undefined; readonly error: CallError };
