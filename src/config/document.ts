import { isEgressRule } from '../http/egress.js';
import { type Block, block, map } from './block.js';
import { brokerKeys, springKeys } from './broker-keys.js';
import type { consumerKeys } from './consumer-keys.js';
import { credentialKeys, credentialName } from './credential-keys.js';
import { type InputOf, list } from './field.js';
import {
  brokerName,
  checked,
  duration,
  ESCAPE_HINT,
  headerSecret,
  hostName,
  integer,
  oneOf,
  origin,
  parseUrl,
} from './values.js';

export const SPRING_SECTIONS = ['logging', 'management', 'info', 'debug', 'trace'];

/** `ssl` is not among them: whoever set it should learn that QueuePro serves plain HTTP. */
const SPRING_SERVER_KEYS = [
  ...['servlet', 'reactive', 'tomcat', 'jetty', 'undertow', 'netty', 'http2', 'session', 'error'],
  ...['compression', 'shutdown', 'context-path', 'connection-timeout', 'server-header'],
  ...['max-http-header-size', 'max-http-request-header-size'],
  ...['use-forward-headers', 'forward-headers-strategy'],
];

const egressRule = checked('a host name, an address, a CIDR range or the word private', (text) =>
  isEgressRule(text),
);

const postgresUrl = checked(
  `a postgres:// URL ${ESCAPE_HINT}`,
  (text) => parseUrl(text, ['postgres', 'postgresql']) !== undefined,
  { secret: true },
);

/** Every top-level key but the consumers. */
export const DOCUMENT_KEYS = {
  broker: brokerKeys,
  spring: springKeys,
  server: block(
    {
      host: hostName,
      /** Spring's name for `host`. */
      address: hostName.or('127.0.0.1'),
      port: integer(0, 65535).or(7420),
      token: headerSecret,
      metrics_token: headerSecret,
      allowed_origins: list(origin),
    },
    SPRING_SERVER_KEYS,
  ),
  log: block({
    level: oneOf('debug', 'info', 'warn', 'error', 'silent').or('info'),
    format: oneOf('auto', 'text', 'json').or('auto'),
  }),
  egress: block({ allow: list(egressRule), deny: list(egressRule) }),
  credentials: map(credentialName, credentialKeys),
  topics: list(brokerName),
  outbox: block({ url: postgresUrl }),
  shutdown_timeout: duration('0ms', '1h').or(35_000),
};

/** One `<name>-consumer` block. */
export type ConsumerConfig = NonNullable<InputOf<typeof consumerKeys>>;

/** `application.yml` as a plain object. */
export type QueueProConfig = NonNullable<InputOf<Block<typeof DOCUMENT_KEYS>>> & {
  [key: `${string}-consumer`]: ConsumerConfig | null | undefined;
};
