import type { AxiosHandle } from './axios-handle.js';
import { HttpCaller, type Caller } from './caller.js';
import { Credential } from './credential.js';
import type { CallerOptions, HttpOptions } from './options.js';
import { proxySecrets } from './proxy.js';
import type { Sender } from './request.js';
import { Transport } from './transport.js';

/** A process's connections and credentials, which its consumers share. */
export class HttpClient {
  private readonly transport: Transport;
  private readonly sender: Sender;
  private readonly proxySecrets: readonly string[];
  private readonly credentials = new Map<string, Credential>();

  /** `sender` replaces the last step, putting a request on the wire. */
  constructor(options: HttpOptions, sender?: Sender) {
    this.transport = new Transport(options);
    this.sender = sender ?? this.transport;
    this.proxySecrets = proxySecrets(options.proxy);
    for (const [name, credential] of options.credentials) {
      this.credentials.set(name, new Credential(name, credential, this.sender));
    }
  }

  caller(options: CallerOptions, handle: AxiosHandle): Caller {
    return new HttpCaller(this.sender, options, this.credentials, this.proxySecrets, handle);
  }

  denyOwnPort(port: number): void {
    this.transport.denyOwnPort(port);
  }

  /** Ends the calls in flight. */
  close(): Promise<void> {
    return this.transport.close();
  }
}
