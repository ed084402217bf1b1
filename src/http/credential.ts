import { createSecureContext, rootCertificates, type SecureContextOptions } from 'node:tls';
import { errorMessage } from '../error-message.js';
import { secretsOfHeader } from '../job/secrets.js';
import { basicAuthorization } from './basic.js';
import { OAuth2Sender } from './oauth2.js';
import type { Authentication, CredentialOptions } from './options.js';
import type { Sender, TlsIdentity } from './request.js';

/** Adds proof of identity to the requests that it sends. */
export interface Authenticator extends Sender {
  /** The values that a response could echo. */
  readonly secrets: readonly string[];
}

/** A named credential, ready for use. */
export class Credential {
  readonly origins: readonly string[];
  readonly tls: TlsIdentity | undefined;
  /** The header that the authenticator sets. */
  readonly header: string;
  readonly authenticator: Authenticator | undefined;

  constructor(
    private readonly name: string,
    private readonly options: CredentialOptions,
    private readonly sender: Sender,
  ) {
    const { origins, tls, authentication } = options;
    this.origins = origins;
    this.tls = tls && this.identity('target', tls);
    this.header =
      authentication?.type === 'api_key' ? authentication.header.toLowerCase() : 'authorization';
    this.authenticator = authentication && this.authenticatorFor(authentication);
  }

  private authenticatorFor(authentication: Authentication): Authenticator {
    switch (authentication.type) {
      case 'basic': {
        const { username, password } = authentication;
        const value = basicAuthorization(username, password);
        // With no password, the user name is the key.
        return this.fixedHeader(value, [password || username, value.slice('Basic '.length)]);
      }
      case 'bearer':
        return this.fixedHeader(`Bearer ${authentication.token}`, [authentication.token]);
      case 'api_key':
        // Its first word may be a scheme, or may be part of the key.
        return this.fixedHeader(authentication.value, [
          authentication.value,
          ...secretsOfHeader(this.header, authentication.value),
        ]);
      case 'oauth2':
        return new OAuth2Sender(authentication, this.sender, this.tokenEndpointIdentity());
    }
  }

  private fixedHeader(value: string, secrets: string[]): Authenticator {
    const { sender, header } = this;
    return {
      secrets,
      send: (request) =>
        sender.send({ ...request, headers: { ...request.headers, [header]: value } }),
    };
  }

  /** A partner with a private CA may still have its tokens issued by a public service. */
  private tokenEndpointIdentity(): TlsIdentity | undefined {
    const { tls } = this.options;
    return tls && this.identity('token', { ...tls, ca: tls.ca && [tls.ca, ...rootCertificates] });
  }

  private identity(use: 'target' | 'token', tls: SecureContextOptions): TlsIdentity {
    try {
      return { name: `${use} ${this.name}`, context: createSecureContext(tls) };
    } catch (cause) {
      const expected = 'expected a PEM certificate with its key, and the passphrase if it has one';
      throw new Error(`credentials.${this.name}.tls: ${expected}, got ${errorMessage(cause)}`, {
        cause,
      });
    }
  }
}
