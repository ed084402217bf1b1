/** PEM contents, not paths. */
export interface ClientTls {
  ca?: string;
  cert?: string;
  key?: string;
  passphrase?: string;
}

export type Authentication =
  | { type: 'basic'; username: string; password: string }
  | { type: 'bearer'; token: string }
  | { type: 'api_key'; header: string; value: string }
  | {
      type: 'oauth2';
      tokenUrl: string;
      clientId: string;
      clientSecret: string;
      scope?: string;
      audience?: string;
      /** Where the token request carries the client's id and secret. */
      clientAuth: 'basic' | 'body';
    };

export interface CredentialOptions {
  /** The only origins it may be sent to, as `URL.origin` spells them. */
  origins: string[];
  authentication?: Authentication;
  tls?: ClientTls;
}

/** Entries are host names, addresses, CIDR ranges or the word `private`. */
export interface EgressOptions {
  allow: string[];
  deny: string[];
}

export interface ProxyOptions {
  httpProxy?: string;
  httpsProxy?: string;
  noProxy?: string;
}

/** Shared by every consumer of a process. */
export interface HttpOptions {
  egress: EgressOptions;
  proxy: ProxyOptions;
  credentials: Map<string, CredentialOptions>;
}

/** One consumer's rules for its calls. */
export interface CallerOptions {
  timeoutMs: number;
  maxResponseBytes: number;
  /** Standard Webhooks secrets, `whsec_` and base64. Each adds a signature. */
  signingSecrets: string[];
  /** The credential for an origin, used when a call brings none of its own. */
  hostCredentials: Map<string, string>;
}
