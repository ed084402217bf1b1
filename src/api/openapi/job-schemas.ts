import { count, flag, listOf, named, objectOf, type Schema, text, time } from './vocabulary.js';

const url = { url: { ...text('http or https.'), examples: ['https://partner.example/members'] } };

const call = {
  method: { ...text('GET, HEAD, POST, PUT, PATCH, DELETE or OPTIONS.'), default: 'POST' },
  body: { description: 'Sent as JSON with its digits intact, unless `headers` has another type.' },
  headers: { type: 'object', additionalProperties: text() },
  authentication: text('`username:password`, sent as Basic authentication.'),
  credential: text('The name of an entry under `credentials` in the configuration.'),
};

export const jobSchemas: Record<string, Schema> = {
  Job: {
    description: "Other fields are the producer's own, and come back in the result.",
    ...objectOf(url, {
      ...call,
      job_id: { type: ['string', 'number'], description: 'Sent as `Idempotency-Key`.' },
      callback_data: { ...named('Callback'), description: 'Called after success.' },
      failure_callback: { ...named('Callback'), description: 'Called once the job is given up.' },
      timeout: text('For one call, such as `30s`.'),
      max_tries: count('Calls in all, the first included.'),
      retry_delay: text('Between tries, such as `2m`.'),
      delay: text('Before the first try, such as `1h`.'),
      not_before: time,
    }),
  },
  Callback: objectOf(url, call),
  Stored: objectOf({ ids: listOf(text()) }),
  Result: {
    description: 'The job without its credentials, and how it ended.',
    ...objectOf({
      job_id: { type: ['string', 'number'] },
      tries: count(),
      response: objectOf(
        { status: count(), headers: { type: 'object' } },
        {
          body: { description: 'A JSON value, text or base64, as the content type decides.' },
          encoding: { const: 'base64' },
          truncated: flag('The body was cut at `max_response_size`.'),
        },
      ),
    }),
  },
  GivenUp: objectOf({ job_id: text(), tries: count(), error: text() }),
};
