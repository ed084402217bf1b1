import type { Authentication, CredentialOptions } from '../http/options.js';
import { block } from './block.js';
import { list, refine, type ValueOf } from './field.js';
import type { Place } from './place.js';
import { tls } from './tls.js';
import { checked, headerSecret, httpUrl, oneOf, origin, secret, text } from './values.js';

const keys = block({
  origins: list(origin),
  type: oneOf('basic', 'bearer', 'api_key', 'oauth2'),
  username: checked('a name without a colon', (text) => !text.includes(':'), { secret: true }),
  password: secret,
  token: headerSecret,
  header: checked('a header name', (text) => /^[\w!#$%&'*+.^`|~-]+$/.test(text), { secret: true }),
  value: headerSecret,
  token_url: httpUrl,
  client_id: text,
  client_secret: secret,
  scope: refine(list(text), (scopes) => scopes.join(' ') || undefined),
  audience: text,
  client_auth: oneOf('basic', 'body'),
  tls,
});

type Keys = ValueOf<typeof keys>;
type Type = Authentication['type'];

const KEYS_OF_TYPE = {
  basic: ['username', 'password'],
  bearer: ['token'],
  api_key: ['header', 'value'],
  oauth2: ['token_url', 'client_id', 'client_secret', 'scope', 'audience', 'client_auth'],
} as const satisfies Record<Type, (keyof Keys)[]>;

function authentication(values: Keys, place: Place): Authentication | undefined {
  const written = (Object.keys(KEYS_OF_TYPE) as Type[]).flatMap((owner) =>
    KEYS_OF_TYPE[owner].filter((key) => values[key]).map((key) => ({ key, owner })),
  );
  const type = values.type ?? written[0]?.owner;
  for (const { key, owner } of written) {
    if (owner !== type) place.at(key).report(`belongs to type ${owner}, but this is ${type}`);
  }
  const required = (key: (typeof KEYS_OF_TYPE)[Type][number]): string =>
    values[key] ?? place.at(key).expected(`a value, which type ${type} needs`, 'nothing') ?? '';

  switch (type) {
    case undefined:
      return undefined;
    case 'basic':
      return { type, username: required('username'), password: values.password ?? '' };
    case 'bearer':
      return { type, token: required('token') };
    case 'api_key':
      return { type, header: required('header').toLowerCase(), value: required('value') };
    case 'oauth2':
      return {
        type,
        tokenUrl: required('token_url'),
        clientId: required('client_id'),
        clientSecret: required('client_secret'),
        scope: values.scope,
        audience: values.audience,
        clientAuth: values.client_auth ?? 'basic',
      };
  }
}

export const credentialName = checked('a name of letters, digits, ".", "_" and "-"', (text) =>
  /^[\p{L}\p{N}_.-]+$/u.test(text),
);

export const credentialKeys = refine(keys, (values, place): CredentialOptions => {
  const credential = {
    origins: values.origins,
    authentication: authentication(values, place),
    tls: values.tls,
  };
  if (!credential.authentication && !credential.tls && place.isSound) {
    place.expected('the keys of basic, bearer, api_key or oauth2, or tls', 'none of them');
  }
  return credential;
});
