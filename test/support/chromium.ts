import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { describeWhen } from './optional.js';

const executablePath = ['chromium', 'chromium-browser', 'google-chrome']
  .flatMap((name) => (process.env.PATH ?? '').split(delimiter).map((dir) => join(dir, name)))
  .find(existsSync);

export const describeChromium = describeWhen(executablePath !== undefined, 'chromium on the PATH');

/** A headless Playwright `Browser` that makes no calls of its own. The caller closes it. */
export async function launchChromium() {
  const { chromium } = await import('playwright-core');
  return chromium.launch({
    executablePath,
    args: [
      '--disable-gpu',
      '--disable-quic',
      '--no-first-run',
      '--disable-background-networking',
      '--disable-component-update',
      '--disable-sync',
    ],
  });
}
