import { DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE } from '../../admin/dead-letters.js';
import { filter } from './admin-schemas.js';
import {
  count,
  flag,
  json,
  listOf,
  named,
  objectOf,
  type Schema,
  text,
  time,
} from './vocabulary.js';

const failure = (description: string): Schema => json(description, named('Error'));
const plainText = (description: string): Schema => ({
  description,
  content: { 'text/plain': { schema: text() } },
});
const body = (content: Schema): Schema => ({ requestBody: { required: true, ...content } });
const inPath = (name: string): Schema => ({ name, in: 'path', required: true, schema: text() });
const optional = (place: 'query' | 'header', schemas: Record<string, Schema>): Schema[] =>
  Object.entries(schemas).map(([name, schema]) => ({ name, in: place, schema }));

const guarded = {
  401: failure('The token is missing or wrong.'),
  403: failure('Another site, a foreign Host, or a public address with no token configured.'),
};

const tooLarge = { 413: failure('The body or a job is too large.') };

function operation(operationId: string, summary: string, responses: Schema): Schema {
  return { operationId, summary, responses: { ...guarded, ...responses } };
}

function probe(operationId: string, summary: string, responses: Schema): Schema {
  return { operationId, summary, responses, security: [] };
}

function onConsumer(
  operationId: string,
  summary: string,
  responses: Schema,
  parameters: Schema[] = [],
): Schema {
  return {
    parameters: [inPath('name'), ...parameters],
    ...operation(operationId, summary, {
      400: failure('The message names the faulty field. Nothing was changed.'),
      404: failure('There is no such consumer.'),
      503: failure('The broker cannot be reached. Part of the work may be done.'),
      ...responses,
    }),
  };
}

function bulk(operationId: string, summary: string): Schema {
  return {
    ...onConsumer(operationId, summary, { 200: json('Done.', named('BulkResult')), ...tooLarge }),
    ...body(json('Which dead letters.', named('Selection'))),
  };
}

const enqueue = {
  ...onConsumer(
    'enqueue',
    'Store one job or a batch',
    {
      200: json('With `wait`: the job succeeded.', named('Result')),
      202: json('Stored. With `wait`: not ended in time.', named('Stored')),
      ...tooLarge,
      415: failure('The body is compressed.'),
      502: json('With `wait`: the job was given up.', named('GivenUp')),
    },
    [
      ...optional('query', { wait: text('For one job: await its result this long, as in `10s`.') }),
      ...optional('header', { traceparent: text(), tracestate: text() }),
    ],
  ),
  ...body({
    content: {
      'application/json': { schema: { oneOf: [named('Job'), listOf(named('Job'))] } },
      'application/x-ndjson': { schema: text('One job a line.') },
    },
  }),
};

export const paths: Record<string, Schema> = {
  '/ping': { get: probe('ping', 'Is the process alive?', { 200: plainText('`pong`') }) },
  '/ready': {
    get: probe('ready', 'Is every consumer consuming?', {
      200: json('Yes.', objectOf({ ready: flag() })),
      503: failure('No. The message says why to those who may use the API.'),
    }),
  },
  '/metrics': {
    get: {
      ...operation('metrics', 'Prometheus metrics', { 200: plainText('The text format.') }),
      security: [{}, { token: [] }, { metricsToken: [] }],
    },
  },
  '/openapi.json': {
    get: operation('openapi', 'This description', { 200: json('OpenAPI 3.1.', objectOf({})) }),
  },
  '/consumers': {
    get: operation('listConsumers', "Each consumer's depths, rates and hosts", {
      200: json('Also while the broker is down.', named('Overview')),
    }),
  },
  '/consumers/{name}/jobs': { post: enqueue },
  '/consumers/{name}/dead': {
    get: onConsumer(
      'listDeadLetters',
      'List dead letters',
      { 200: json('Oldest first.', named('DeadLetterPage')) },
      optional('query', {
        ...filter,
        offset: { ...count(), minimum: 0, default: 0 },
        limit: { ...count(), minimum: 1, maximum: MAX_PAGE_SIZE, default: DEFAULT_PAGE_SIZE },
      }),
    ),
  },
  '/consumers/{name}/dead-summary': {
    get: onConsumer(
      'summariseDeadLetters',
      'Count dead letters by host, stage and reason',
      { 200: json('The largest groups first.', named('DeadLetterSummary')) },
      optional('query', filter),
    ),
  },
  '/consumers/{name}/dead/{id}': {
    get: onConsumer(
      'showDeadLetter',
      'Show one dead letter with its whole job',
      {
        200: json('The oldest with that id.', named('DeadLetter')),
        404: failure('There is no such consumer or dead letter.'),
      },
      [inPath('id'), ...optional('query', { stage: filter.stage! })],
    ),
  },
  '/consumers/{name}/dead/replay': {
    post: bulk('replayDeadLetters', 'Run dead letters again, with the same id and fresh tries'),
  },
  '/consumers/{name}/dead/purge': { post: bulk('purgeDeadLetters', 'Delete dead letters') },
  '/topics/tickets': {
    post: {
      ...operation('createTicket', 'Let a page open /ws without holding the token', {
        200: json('Issued.', objectOf({ ticket: text(), expires_at: time })),
        400: failure('The message names the faulty field.'),
        ...tooLarge,
      }),
      ...body(
        json(
          'What the ticket opens.',
          objectOf(
            { topics: listOf(text()) },
            { ttl: text('A duration, such as `5m`.'), read_only: flag('It cannot publish.') },
          ),
        ),
      ),
    },
  },
};
