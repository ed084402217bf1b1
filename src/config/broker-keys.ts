import { isIPv6 } from 'node:net';
import type { BrokerOptions } from '../broker/options.js';
import { block } from './block.js';
import { list, refine, type ValueOf } from './field.js';
import type { Place } from './place.js';
import { tls } from './tls.js';
import {
  checked,
  ESCAPE_HINT,
  flag,
  hostName,
  integer,
  oneOf,
  parseUrl,
  secret,
  text,
  wordOr,
} from './values.js';

/** The path is one virtual host. An `@` beyond the host is the rest of an unescaped password. */
function parseAmqpUrl(text: string): URL | undefined {
  const url = parseUrl(text, ['amqp', 'amqps']);
  return url?.hostname && !/[@,]/.test(url.host + url.pathname + url.search) ? url : undefined;
}

const amqpUrl = checked(`an amqp(s):// URL ${ESCAPE_HINT}`, (text) => !!parseAmqpUrl(text));

export const brokerKeys = block({
  url: list(wordOr(['embedded'], amqpUrl), /,(?=\s*amqps?:\/\/)/),
  data_dir: text.or('.queuepro'),
  delay_mode: oneOf('queues', 'plugin').or('queues'),
  queue_type: oneOf('classic', 'quorum').or('classic'),
  tls,
});

const withScheme = (address: string, scheme: string): string =>
  address.includes('://') ? address : `${scheme}://${address}`;

const springAddress = checked(
  `host:port or an amqp(s):// URL ${ESCAPE_HINT}`,
  (text) => !!parseAmqpUrl(withScheme(text, 'amqp')),
);

const springRabbitMqKeys = block(
  {
    host: hostName,
    port: integer(1, 65535),
    username: text,
    password: secret,
    virtual_host: text,
    addresses: list(springAddress),
    ssl: block({ enabled: flag }, 'others'),
  },
  'others',
);

/** As in Spring, `addresses` replaces `host` and `port`, and what an address itself says wins. */
function springUrls({ addresses, ssl, ...keys }: ValueOf<typeof springRabbitMqKeys>): string[] {
  const named = [addresses[0], ssl.enabled, ...Object.values(keys)];
  if (named.every((value) => value === undefined)) return [];
  const { host = 'localhost', port, username = 'guest', password = 'guest' } = keys;
  const hostAndPort = (isIPv6(host) ? `[${host}]` : host) + (port ? `:${port}` : '');
  return (addresses.length > 0 ? addresses : [hostAndPort]).map((address) => {
    const url = new URL(withScheme(address, 'amqp'));
    if (ssl.enabled) url.protocol = 'amqps:';
    url.username ||= encodeURIComponent(username);
    url.password ||= encodeURIComponent(password);
    if (url.pathname.length <= 1) url.pathname = `/${encodeURIComponent(keys.virtual_host ?? '/')}`;
    return url.href;
  });
}

const NO_PROFILES = 'Spring profiles are not read; keep a file for each, and choose with --config';

const profile = refine(block({ on_profile: list(text) }, 'others'), ({ on_profile }, place) => {
  if (on_profile.length > 0) place.at('on_profile').report(NO_PROFILES);
});

export const springKeys = block(
  {
    rabbitmq: refine(springRabbitMqKeys, springUrls),
    config: block({ activate: profile }, 'others'),
    // Before Spring Boot 2.4, a name here marked a profile's document.
    profiles: {
      read: (raw, place) => (typeof raw === 'string' ? place.report(NO_PROFILES) : undefined),
    },
  },
  'others',
);

export function brokerOptions(
  keys: ValueOf<typeof brokerKeys>,
  urlsFromSpring: string[],
  place: Place,
): BrokerOptions {
  if (keys.url.length > 0 && urlsFromSpring.length > 0) {
    place.at('url').report('spring.rabbitmq names a broker too; keep one of the two');
  }
  const urls = [...keys.url, ...urlsFromSpring];
  if (keys.url.includes('embedded')) {
    if (urls.length > 1) place.at('url').expected('embedded alone, or only URLs', 'a mix');
    return { driver: 'embedded', dataDir: keys.data_dir };
  }
  if (urls.length === 0) urls.push('amqp://localhost');
  if (keys.tls && !urls.every((url) => /^amqps:/i.test(url))) {
    place.at('url').expected('amqps://, since broker.tls is set', 'amqp://');
  }
  const { delay_mode: delayMode, queue_type: queueType } = keys;
  return { driver: 'rabbitmq', urls, delayMode, queueType, tls: keys.tls };
}
