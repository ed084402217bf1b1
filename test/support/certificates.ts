import { generateKeyPairSync, randomBytes } from 'node:crypto';
import forge from 'node-forge';

const DAY_MS = 86_400_000;

function issue(commonName, extensions, issuer?) {
  const pem = generateKeyPairSync('rsa', {
    modulusLength: 2048,
    publicKeyEncoding: { type: 'spki', format: 'pem' },
    privateKeyEncoding: { type: 'pkcs8', format: 'pem' },
  });
  const certificate = forge.pki.createCertificate();
  certificate.publicKey = forge.pki.publicKeyFromPem(pem.publicKey);
  certificate.serialNumber = `01${randomBytes(8).toString('hex')}`;
  certificate.validity.notBefore = new Date(Date.now() - DAY_MS);
  certificate.validity.notAfter = new Date(Date.now() + DAY_MS);
  certificate.setSubject([{ name: 'commonName', value: commonName }]);
  certificate.setIssuer((issuer?.certificate ?? certificate).subject.attributes);
  certificate.setExtensions(extensions);
  certificate.sign(
    forge.pki.privateKeyFromPem(issuer?.key ?? pem.privateKey),
    forge.md.sha256.create(),
  );
  return { certificate, cert: forge.pki.certificateToPem(certificate), key: pem.privateKey };
}

/** A new CA, with a server certificate for localhost and 127.0.0.1 and a client one, as PEM. */
export function makeCertificates() {
  const authority = issue('QueuePro test CA', [
    { name: 'basicConstraints', cA: true, critical: true },
    { name: 'keyUsage', keyCertSign: true, critical: true },
  ]);
  const leaf = (commonName, ...extensions) => {
    const usage = { name: 'keyUsage', digitalSignature: true, keyEncipherment: true };
    const { cert, key } = issue(commonName, [usage, ...extensions], authority);
    return { cert, key };
  };
  const altNames = [
    { type: 2, value: 'localhost' },
    { type: 7, ip: '127.0.0.1' },
  ];
  return {
    ca: authority.cert,
    server: leaf(
      'localhost',
      { name: 'extKeyUsage', serverAuth: true },
      { name: 'subjectAltName', altNames },
    ),
    client: leaf('queuepro-client', { name: 'extKeyUsage', clientAuth: true }),
  };
}
