import { createPrivateKey, X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createSecureContext } from 'node:tls';
import { errorMessage } from '../error-message.js';
import type { ClientTls } from '../http/options.js';
import { block } from './block.js';
import { refine } from './field.js';
import { checked, secret } from './values.js';

const path = checked(
  'the path of a PEM file, not its contents',
  (text) => !text.includes('-----'),
  {
    secret: true,
  },
);

const pemFile = refine(path, (file, place) => {
  try {
    return file && readFileSync(file, 'utf8');
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    // A key in base64, pasted where its path belongs, must not be printed.
    const shown = /^[\w+/=]{64,}$/.test(file ?? '') ? 'a long value' : JSON.stringify(file);
    return place.expected('a readable PEM file', `${shown} (${code})`);
  }
});

// Node passes over a `ca` that it cannot parse, and every later connection fails.
const certificateFile = refine(pemFile, (pem, place) => {
  try {
    if (pem !== undefined) new X509Certificate(pem);
    return pem;
  } catch {
    return place.expected('a PEM certificate', 'a file that holds none');
  }
});

const tlsKeys = block({
  ca: certificateFile,
  cert: certificateFile,
  key: pemFile,
  passphrase: secret,
});

export const tls = refine(tlsKeys, (pems, place): ClientTls | undefined => {
  const { ca, cert, key, passphrase } = pems;
  if ((cert === undefined) !== (key === undefined)) {
    return place.at(cert ? 'key' : 'cert').expected('cert and key together', 'only one of them');
  }
  try {
    if (!ca && !cert) return undefined;
    if (key === '') return place.at('key').expected('a PEM key', 'an empty file');
    createSecureContext(pems);
    // OpenSSL does not compare a cert and a key of different kinds, such as EC and RSA.
    const isOwnKey =
      !cert ||
      new X509Certificate(cert).checkPrivateKey(createPrivateKey({ key: key!, passphrase }));
    if (!isOwnKey) throw new Error('the key of another cert');
    return pems;
  } catch (error) {
    return place.expected('a cert with its own key and passphrase', errorMessage(error));
  }
});
