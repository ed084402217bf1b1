import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { QueueProConfig } from './document.js';
import type { Environment } from './placeholders.js';
import { readSettings, type Source } from './read-settings.js';
import type { Settings } from './settings.js';
import { readYamlFile } from './yaml-file.js';

const DEFAULT_FILES = [
  'config/application.yml',
  'config/application.yaml',
  'application.yml',
  'application.yaml',
];

const SERVER_FROM_ENV = { host: '${QUEUEPRO_HOST:}', token: '${QUEUEPRO_TOKEN:}' };

const membershipIfNone = (configured: string[]): string[] =>
  configured.length === 0 ? ['membership'] : [];

/** The first of the default files under the working directory. */
export function findConfigFile(): string | undefined {
  return DEFAULT_FILES.map((file) => resolve(file)).find((file) => existsSync(file));
}

/** For the command line. With no file at all, `membership` runs on the embedded broker. */
export function loadSettings(file = findConfigFile()): Settings {
  const source = fileOr(file, '${RABBITMQ_URL:embedded}');
  return readSettings(source, process.env, membershipIfNone);
}

/** The same from a plain object. */
export function settingsFrom(config: QueueProConfig, env: Environment = process.env): Settings {
  return readSettings({ documents: [config] }, env, membershipIfNone);
}

/** For a host app. Each of `extraConsumers` that has no block gets the defaults. */
export function loadAppSettings(
  { file, config }: { file?: string; config?: QueueProConfig },
  extraConsumers: string[],
): Settings {
  const source = config
    ? { documents: [config] }
    : fileOr(file ?? findConfigFile(), '${RABBITMQ_URL:}');
  return readSettings(source, process.env, () => extraConsumers);
}

function fileOr(file: string | undefined, brokerUrl: string): Source {
  if (file !== undefined) return readYamlFile(file);
  return { documents: [{ broker: { url: brokerUrl }, server: SERVER_FROM_ENV }] };
}
