import { appendFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { describe, expect, test } from '@jest/globals';

/**
 * `describe` for suites that need something this machine may lack. Without it they are skipped
 * and named at the end of the run, or fail if QUEUEPRO_TEST_REQUIRE_ALL=1 and they are `required`.
 */
export function describeWhen(available, need, { required = true } = {}) {
  return (title, body) => {
    if (available) return describe(title, body);
    if (required && process.env.QUEUEPRO_TEST_REQUIRE_ALL === '1') {
      return test(title, () => {
        throw new Error(`This suite needs ${need}, and QUEUEPRO_TEST_REQUIRE_ALL=1 is set.`);
      });
    }
    const file = relative(process.cwd(), expect.getState().testPath);
    const notes = join(process.env.QUEUEPRO_TEST_RUN_DIR, 'left-out');
    appendFileSync(notes, `  ${file}: "${title}" needs ${need}\n`);
    return describe.skip(title, body);
  };
}
