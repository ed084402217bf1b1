import type { Call } from '../job/job.js';
import type { AxiosHandle, OutgoingCall } from './axios-handle.js';
import type { Authenticator, Credential } from './credential.js';
import { msSince } from './deadline.js';
import { callThroughInterceptors } from './intercepted-call.js';
import type { CallerOptions } from './options.js';
import type { CallOutcome } from './outcome.js';
import { USER_AGENT, type Sender } from './request.js';
import { Signer } from './signing.js';

export interface CallContext {
  idempotencyKey: string;
  timeoutMs: number;
  traceHeaders?: Record<string, string>;
}

/** Makes one consumer's calls. */
export interface Caller {
  /** Never rejects. */
  call(call: Call, context: CallContext): Promise<CallOutcome>;
  /** Whether calls pass through interceptors on the consumer's axios instance. */
  readonly intercepted: boolean;
  /** The values that a named credential or the proxy puts on this call, so that echoes can be hidden. */
  secrets(call: Call): readonly string[];
}

function denied(message: string): Promise<CallOutcome> {
  return Promise.resolve({ error: { kind: 'denied', message } });
}

export class HttpCaller implements Caller {
  private readonly signer: Signer | undefined;

  constructor(
    private readonly sender: Sender,
    private readonly options: CallerOptions,
    private readonly credentials: ReadonlyMap<string, Credential>,
    private readonly proxySecrets: readonly string[],
    private readonly handle: AxiosHandle,
  ) {
    handle.connect(options, (call, timeoutMs) => this.send(call, timeoutMs, 0));
    const { signingSecrets } = options;
    this.signer = signingSecrets.length > 0 ? new Signer(signingSecrets) : undefined;
  }

  get intercepted(): boolean {
    return this.handle.hasInterceptors;
  }

  call(call: Call, context: CallContext): Promise<CallOutcome> {
    const { idempotencyKey: id, timeoutMs, traceHeaders } = context;
    const outgoing: OutgoingCall = {
      origin: call.origin,
      path: call.path,
      method: call.method,
      headers: Object.assign(
        { 'user-agent': USER_AGENT, 'idempotency-key': id },
        traceHeaders,
        call.headers,
      ),
      body: call.body,
      credential: call.credential,
    };
    if (!this.handle.hasInterceptors) return this.send(this.sign(outgoing, id), timeoutMs, 0);
    const startedAtMs = performance.now();
    // Signed and authenticated last: an interceptor may change the body or the origin.
    return callThroughInterceptors(this.handle, outgoing, timeoutMs, (changed) =>
      this.send(this.sign(changed, id), timeoutMs, msSince(startedAtMs)),
    );
  }

  secrets(call: Call): readonly string[] {
    const name = this.credentialName(call);
    const credential = name === undefined ? undefined : this.credentials.get(name);
    const own = (credential && authenticatorFor(call, credential))?.secrets;
    return own ? [...own, ...this.proxySecrets] : this.proxySecrets;
  }

  private credentialName(call: OutgoingCall): string | undefined {
    return call.credential ?? this.options.hostCredentials.get(call.origin);
  }

  private sign(call: OutgoingCall, id: string): OutgoingCall {
    if (!this.signer) return call;
    return { ...call, headers: { ...call.headers, ...this.signer.headers(id, call.body) } };
  }

  private send(call: OutgoingCall, timeoutMs: number, spentMs: number): Promise<CallOutcome> {
    const { origin, path, method, headers, body } = call;
    const name = this.credentialName(call);
    let credential: Credential | undefined;
    if (name !== undefined) {
      credential = this.credentials.get(name);
      if (!credential) return denied(`there is no credential named ${name}`);
      if (!credential.origins.includes(origin)) {
        return denied(`credential ${name} may not be sent to ${origin}`);
      }
    }
    const sender = (credential && authenticatorFor(call, credential)) ?? this.sender;
    return sender.send({
      origin,
      path,
      method,
      headers,
      body,
      tls: credential?.tls,
      timeoutMs,
      spentMs,
      maxResponseBytes: this.options.maxResponseBytes,
    });
  }
}

/** A host's credential gives way to a call's own authentication, though its TLS still applies. */
function authenticatorFor(call: OutgoingCall, credential: Credential): Authenticator | undefined {
  const hasOwn = 'authorization' in call.headers || credential.header in call.headers;
  return call.credential === undefined && hasOwn ? undefined : credential.authenticator;
}
