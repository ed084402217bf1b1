import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';

export default function tearDown() {
  const runDir = process.env.QUEUEPRO_TEST_RUN_DIR;
  // Each process group that is still running has left a file named after its id.
  for (const name of readdirSync(runDir).filter((each) => each.endsWith('.pid'))) {
    try {
      process.kill(-parseInt(name, 10), 'SIGKILL');
    } catch {
      // It has ended by itself.
    }
  }
  const leftOut = join(runDir, 'left-out');
  if (existsSync(leftOut)) {
    process.stderr.write(`\nThese suites were left out:\n${readFileSync(leftOut, 'utf8')}\n`);
  }
  rmSync(runDir, { recursive: true, force: true, maxRetries: 10 });
}
