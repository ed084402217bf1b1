import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { button, dialog, div, h2, header, p, pre, section } from './elements.js';
import { span, strong, time, type View } from './elements.js';
import { formatTime } from './format.js';

export type Tone = 'good' | 'warn' | 'bad' | 'neutral';

export function badge(tone: Tone, text: string): View {
  return span(`badge ${tone}`, text);
}

export function notice(tone: Tone, title: string, text?: View, action?: View): View {
  return div(
    { class: `notice ${tone}`, role: tone === 'bad' ? 'alert' : undefined },
    p({}, strong({}, title), ' ', text),
    action,
  );
}

export function card(title: string, tools: View, ...content: View[]): View {
  return section(
    { class: 'card', 'aria-label': title },
    header('row', h2({}, title), tools),
    ...content,
  );
}

export function empty(title: string, text: string, action?: View): View {
  return div('empty stack', strong({}, title), p('muted', text), action);
}

export function timeOf(at: string): View {
  return time({ class: 'muted', dateTime: at, title: at }, formatTime(at));
}

export function Command({ text }: { text: string }): View {
  const block = useRef<HTMLPreElement>(null);
  const [copied, setCopied] = useState<string>();
  const copy = (): void => {
    // Over plain HTTP there is no clipboard, but the text is then ready for the copy key.
    if (block.current) getSelection()?.selectAllChildren(block.current);
    void navigator.clipboard?.writeText(text).then(() => setCopied(text));
  };
  return div(
    'command row',
    pre({ ref: block }, text),
    button({ type: 'button', onClick: copy }, copied === text ? 'Copied' : 'Copy'),
  );
}

interface ModalProps {
  title: string;
  isDrawer?: boolean;
  onClose: () => void;
  /** Closing the dialog itself, rather than removing it, hands the focus back to its opener. */
  content: (close: () => void) => View;
}

export function Modal({ title, isDrawer, onClose, content }: ModalProps): View {
  const element = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => element.current?.showModal(), []);
  const close = (): void => element.current?.close();
  const closeButton = isDrawer && button({ class: 'push', onClick: close }, 'Close');
  return dialog(
    { ref: element, class: isDrawer ? 'drawer' : '', 'aria-labelledby': titleId, onClose },
    div('stack padded', div('row', h2({ id: titleId }, title), closeButton), content(close)),
  );
}
