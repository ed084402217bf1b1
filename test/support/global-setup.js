import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** A folder that all test files of the run share. The first to need RabbitMQ starts it there. */
export default function setUp() {
  process.env.QUEUEPRO_TEST_RUN_DIR = mkdtempSync(join(tmpdir(), 'queuepro-test-'));
}
