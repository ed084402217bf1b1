import { button, code, form, h1, img, input, label, main, p, type View } from './elements.js';
import { notice } from './parts.js';

export function signIn(wasRefused: boolean, onToken: (token: string) => void): View {
  const onSubmit = (event: Event): void => {
    event.preventDefault();
    onToken((new FormData(event.target as HTMLFormElement).get('token') as string).trim());
  };
  const field = input({ name: 'token', type: 'password', required: true, autofocus: true });
  return main(
    'card sign-in',
    form(
      { class: 'stack', onSubmit },
      img({ src: 'assets/logo.svg', alt: '', width: 36, height: 36 }),
      h1({}, 'Sign in to QueuePro'),
      p('muted', 'Enter ', code({}, 'server.token'), '. It is kept until this tab is closed.'),
      wasRefused && notice('bad', 'That token was refused.'),
      label({}, 'Token', field),
      button('primary', 'Sign in'),
    ),
  );
}
