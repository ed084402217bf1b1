import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { brokerConfig } from '../support/app.js';

/** Runs an example in an empty folder, and parses what it prints. */
export async function runExample(topic, env = {}) {
  const program = fileURLToPath(new URL(`../../examples/${topic}/main.js`, import.meta.url));
  const { stdout } = await promisify(execFile)(process.execPath, [program], {
    cwd: brokerConfig('embedded').data_dir,
    env: { ...process.env, ...env },
    timeout: 50_000,
  });
  return JSON.parse(stdout);
}
