import { distance } from 'fastest-levenshtein';
import type { ConsumerOptions } from '../consumer/options.js';
import type { CredentialOptions, ProxyOptions } from '../http/options.js';
import { block, entriesOf, gather, Parts, undot } from './block.js';
import { brokerOptions } from './broker-keys.js';
import { ConfigError } from './config-error.js';
import { consumerKeys } from './consumer-keys.js';
import { consumerOptions } from './consumer-options.js';
import { DOCUMENT_KEYS, SPRING_SECTIONS } from './document.js';
import { checkDistinctNames } from './distinct-names.js';
import { Place } from './place.js';
import type { Environment } from './placeholders.js';
import type { Settings } from './settings.js';
import { parseUrl } from './values.js';

export interface Source {
  /** A file may hold several; they are read as one. */
  documents: unknown[];
  file?: string;
  anchoredKeys?: string[];
}

const CONSUMER_KEY = /^(.+?)(?:[-_][cC]onsumer|Consumer|[-_]CONSUMER)$/;
const CONSUMER_NAME = /^[a-z\d][\w-]{0,99}$/i;

/** `addedConsumers` is given the names that have a block, and says which others there are. */
export function readSettings(
  source: Source,
  env: Environment,
  addedConsumers: (configured: string[]) => string[],
): Settings {
  const root = new Place(env);
  const entries = source.documents.flatMap((each) => entriesOf(each, root)).map(undot);
  const blocks = gather(entries, root, consumerBlockKey);
  const others = new Parts(entries.filter(([key]) => !CONSUMER_KEY.test(key)));
  const keys = block(DOCUMENT_KEYS, [...SPRING_SECTIONS, ...(source.anchoredKeys ?? [])]).read(
    others,
    root,
  );

  const configured = [...blocks.keys()].map((key) => key.replace(CONSUMER_KEY, '$1'));
  // The same arrays as the credentials hold, so that `bindCredentials` reaches both.
  const origins = new Map([...keys.credentials].map(([name, each]) => [name, each.origins]));
  const consumers = [...new Set([...configured, ...addedConsumers(configured)])].map((name) => {
    const place = root.at(`${name}-consumer`);
    if (!CONSUMER_NAME.test(name)) {
      place.expected('a name of up to 100 letters, digits, "_" and "-"', JSON.stringify(name));
    }
    return consumerOptions(name, consumerKeys.read(blocks.get(place.key), place), origins, place);
  });
  bindCredentials(keys.credentials, consumers, root);
  const topics = [...new Set(keys.topics)];
  checkDistinctNames(consumers, topics, root);

  const { server, outbox } = keys;
  const settings: Settings = {
    broker: brokerOptions(keys.broker, keys.spring.rabbitmq, root.at('broker')),
    server: {
      host: server.host ?? server.address,
      port: server.port,
      token: server.token,
      metricsToken: server.metrics_token,
      allowedOrigins: server.allowed_origins,
    },
    log: keys.log,
    http: { egress: keys.egress, proxy: proxyOptions(root), credentials: keys.credentials },
    consumers,
    topics,
    outbox: outbox.url ? { url: outbox.url } : undefined,
    shutdownTimeoutMs: keys.shutdown_timeout,
  };
  if (root.problems.length > 0) throw new ConfigError(root.problems, source.file);
  return settings;
}

function consumerBlockKey(key: string, root: Place): string | undefined {
  if (CONSUMER_KEY.test(key)) return key.replace(CONSUMER_KEY, '$1-consumer');
  const [, name = '<name>', ending = ''] = /^(?:([\w-]+)[-_ ])?(\w+)$/.exec(key) ?? [];
  if (distance(ending, 'consumer') > 2) return undefined;
  return root.at(key).report(`unknown key; the nearest known key is ${name}-consumer`);
}

/** Naming a credential under `hosts` allows it that origin. One with no origin is of no use. */
function bindCredentials(
  credentials: Map<string, CredentialOptions>,
  consumers: ConsumerOptions[],
  root: Place,
): void {
  for (const consumer of consumers) {
    for (const [origin, name] of consumer.caller.hostCredentials) {
      const origins = credentials.get(name)?.origins;
      if (!origins) {
        const known = [...credentials.keys()].join(', ') || 'there are none';
        root
          .at(`${consumer.name}-consumer.hosts.${origin}.credential`)
          .expected(`a name under credentials (${known})`, 'another');
      } else if (!origins.includes(origin)) origins.push(origin);
    }
  }
  for (const [name, { origins }] of credentials) {
    const place = root.at(`credentials.${name}.origins`);
    if (origins.length === 0 && place.isSound) {
      place.expected('the origins that this credential may be sent to', 'none');
    }
  }
}

/** As curl does: lower case wins, and a proxy without a scheme speaks HTTP. */
function proxyOptions(root: Place): ProxyOptions {
  const variable = (name: string): string | undefined =>
    root.env[name.toLowerCase()] || root.env[name] || undefined;
  const proxy = (name: string): string | undefined => {
    const url = variable(name)?.replace(/^(?!\w+:\/\/)/, 'http://');
    if (!url || parseUrl(url, ['http', 'https'])) return url;
    return root.at(name).expected('an http(s) URL in this environment variable', 'something else');
  };
  return {
    httpProxy: proxy('HTTP_PROXY'),
    httpsProxy: proxy('HTTPS_PROXY'),
    noProxy: variable('NO_PROXY'),
  };
}
