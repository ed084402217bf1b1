/** PEM contents, not paths. */
export interface BrokerTls {
  ca?: string;
  cert?: string;
  key?: string;
  passphrase?: string;
}

export interface RabbitMqOptions {
  driver: 'rabbitmq';
  urls: string[];
  delayMode: 'queues' | 'plugin';
  /** For queues that do not exist yet. */
  queueType: 'classic' | 'quorum';
  tls?: BrokerTls;
}

export interface EmbeddedOptions {
  driver: 'embedded';
  dataDir: string;
}

export type BrokerOptions = RabbitMqOptions | EmbeddedOptions;
