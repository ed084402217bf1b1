import { ConfigurableModuleBuilder } from '@nestjs/common';
import type { QueueProConfig } from '../config/document.js';
import type { Settings } from '../config/settings.js';
import type { Log } from '../log.js';

export interface QueueProOptions {
  /** What `application.yml` would hold, as an object. */
  config?: QueueProConfig;
  /** A YAML file. With neither, `config/application.yml` is read if it exists. */
  file?: string;
  /** Opens the HTTP API and the dashboard on `server.port`, apart from the app's own port. */
  serve?: boolean;
  /** A pino logger fits. Nest's `Logger` by default. */
  log?: Log;
  /** @internal The command line's settings. Every consumer in them runs unless it says otherwise. */
  standalone?: Settings;
}

export const { ConfigurableModuleClass, MODULE_OPTIONS_TOKEN } =
  new ConfigurableModuleBuilder<QueueProOptions>().setClassMethodName('forRoot').build();
