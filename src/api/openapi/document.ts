import { adminSchemas } from './admin-schemas.js';
import { jobSchemas } from './job-schemas.js';
import { paths } from './paths.js';
import { count, objectOf, text } from './vocabulary.js';

const bearer = (description: string): object => ({ type: 'http', scheme: 'bearer', description });

export const document = {
  openapi: '3.1.0',
  info: {
    title: 'QueuePro',
    version: '1',
    description: 'Store jobs, watch the consumers, and replay dead letters.',
    license: { name: 'MIT', identifier: 'MIT' },
  },
  servers: [{ url: '/' }],
  // On loopback the token is optional.
  security: [{}, { token: [] }],
  paths,
  components: {
    securitySchemes: {
      token: bearer('`server.token`. Required if it is set.'),
      metricsToken: bearer('`server.metrics_token`, which opens `/metrics` alone.'),
    },
    schemas: {
      ...jobSchemas,
      ...adminSchemas,
      Error: objectOf({ statusCode: count(), error: text(), message: text() }),
    },
  },
};
