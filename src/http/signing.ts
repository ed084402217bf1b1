import { createHmac } from 'node:crypto';

const PREFIX = 'whsec_';
const SECRET = /^whsec_(?=.)([A-Za-z\d+/]{4})*([A-Za-z\d+/]{2}(==)?|[A-Za-z\d+/]{3}=?)?$/;

/** Whether the text is `whsec_` followed by base64. */
export function isSigningSecret(text: string): boolean {
  return SECRET.test(text);
}

/** Signs by the Standard Webhooks scheme, once with each secret. */
export class Signer {
  private readonly keys: Buffer[];

  constructor(secrets: readonly string[]) {
    this.keys = secrets.map((secret) => Buffer.from(secret.slice(PREFIX.length), 'base64'));
  }

  headers(id: string, body: Buffer | undefined): Record<string, string> {
    const timestamp = String(Math.floor(Date.now() / 1000));
    const signatures = this.keys.map((key) => {
      const hmac = createHmac('sha256', key).update(`${id}.${timestamp}.`);
      return `v1,${hmac.update(body ?? '').digest('base64')}`;
    });
    return {
      'webhook-id': id,
      'webhook-timestamp': timestamp,
      'webhook-signature': signatures.join(' '),
    };
  }
}
