import { h } from 'preact';
import { useState } from 'preact/hooks';
import { pathOf, post, token } from './api.js';
import type { TabProps } from './app.js';
import { a, button, code, div, form, label, span, textarea, type View } from './elements.js';
import { countOf } from './format.js';
import { card, Command, notice } from './parts.js';
import { linkTo } from './route.js';

const EXAMPLE = { url: 'https://partner.example/members', method: 'POST', body: { plan: 'gold' } };

export function SendJob({ consumer: { name } }: TabProps): View {
  const [json, setJson] = useState(JSON.stringify(EXAMPLE, null, 2));
  const [isSending, setSending] = useState(false);
  const [answer, setAnswer] = useState<View>();

  const onSubmit = (event: Event): void => {
    event.preventDefault();
    if (isSending) return;
    setSending(true);
    setAnswer(undefined);
    void post<{ ids: string[] }>(pathOf(name, 'jobs'), json)
      .then(
        ({ ids }) => setAnswer(stored(name, ids)),
        (error: Error) => setAnswer(notice('bad', 'Not accepted.', error.message)),
      )
      .finally(() => setSending(false));
  };
  const editor = textarea({
    rows: 12,
    spellcheck: false,
    value: json,
    onInput: (event) => setJson(event.currentTarget.value),
  });
  return [
    form(
      { class: 'card stack padded', onSubmit },
      label({}, 'A job, an array of jobs or NDJSON', editor),
      div({ role: 'status' }, answer),
      div(
        'row',
        button('primary', isSending ? 'Sending…' : 'Send'),
        span('muted', `The ${name} consumer will make this call for real.`),
      ),
    ),
    card('From a terminal', undefined, div('inset', h(Command, { text: curlFor(name) }))),
  ];
}

export function curlFor(consumer: string): string {
  const url = new URL(pathOf(consumer, 'jobs'), location.href).href;
  return [
    `curl '${url.replaceAll("'", '%27')}'`,
    ...(token.get() === null ? [] : ['-H "Authorization: Bearer $QUEUEPRO_TOKEN"']),
    `-H 'Content-Type: application/json'`,
    `-d '${JSON.stringify(EXAMPLE)}'`,
  ].join(' \\\n  ');
}

function stored(consumer: string, ids: readonly string[]): View {
  const job = ids.length === 1 ? ids[0] : undefined;
  const follow = a({ class: 'button', href: linkTo({ consumer, job }) }, 'See the tries');
  return notice('good', `Stored ${countOf(ids.length, 'job')}.`, code({}, job), follow);
}
