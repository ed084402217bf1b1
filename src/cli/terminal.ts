import { createInterface } from 'node:readline';

/** Whatever moves the cursor, starts an escape sequence or reorders text; not the line feed. */
const CONTROL = /(?!\n)[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;
const CLEAR_LINE = '\r\x1b[K';

let isProgressShown = false;

/** The escapes are JSON's, so JSON text keeps its meaning. */
function printable(text: string): string {
  return text.replace(CONTROL, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** Stored text, made unable to forge a line of its own. */
export function oneLine(text: string): string {
  return printable(text).replaceAll('\n', '\\n');
}

/** Resolves once written. A reader that has left, as `head` does, does not stop the command. */
function writeLine(stream: NodeJS.WriteStream, text: string): Promise<void> {
  endProgress();
  return new Promise((resolve, reject) => {
    stream.write(`${printable(text)}\n`, (error?: NodeJS.ErrnoException | null) => {
      if (!error || error.code === 'EPIPE' || error.code === 'ERR_STREAM_DESTROYED') resolve();
      else reject(error);
    });
  });
}

/** A command's result, on standard output. */
export function print(text: string): Promise<void> {
  return writeLine(process.stdout, text);
}

export function printJson(value: unknown): Promise<void> {
  return print(JSON.stringify(value));
}

/** A remark or an error, on standard error. */
export function tell(text: string): Promise<void> {
  return writeLine(process.stderr, text).catch(() => undefined);
}

/** Shows how far a long command has come: in place on a terminal, else a line now and then. */
export function startProgress(): (text: string) => void {
  const { stderr } = process;
  const intervalMs = stderr.isTTY ? 200 : 1000;
  let shownAtMs = performance.now();
  return (text) => {
    if (performance.now() - shownAtMs < intervalMs) return;
    shownAtMs = performance.now();
    isProgressShown = stderr.isTTY;
    stderr.write(stderr.isTTY ? CLEAR_LINE + text : `${text}\n`);
  };
}

function endProgress(): void {
  if (isProgressShown) process.stderr.write(CLEAR_LINE);
  isProgressShown = false;
}

/** Anything but yes is no, the end of input included. */
export async function confirm(question: string): Promise<boolean> {
  endProgress();
  process.stderr.write(`${question} [y/N] `);
  for await (const line of createInterface({ input: process.stdin })) {
    return /^y(es)?$/i.test(line.trim());
  }
  return false;
}
