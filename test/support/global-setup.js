import { existsSync, mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import tearDown from './global-teardown.js';

/** A folder that all test files of the run share. The first to need RabbitMQ starts it there. */
export default function setUp() {
  process.env.QUEUEPRO_TEST_RUN_DIR = mkdtempSync(join(tmpdir(), 'queuepro-test-'));
  // Jest skips the teardown when it is interrupted, which would leave brokers running.
  for (const signal of ['SIGINT', 'SIGTERM']) {
    process.once(signal, () => {
      if (existsSync(process.env.QUEUEPRO_TEST_RUN_DIR)) tearDown();
      process.exit(1);
    });
  }
}
