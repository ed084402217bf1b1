#!/usr/bin/env node
import { run } from './cli/program.js';

/** How long the log has to empty itself before a subclass's timer or socket is cut off. */
const LINGER_MS = 500;

const outputs = [process.stdout, process.stderr];
// A command hears of a failed write from the write itself; the event would crash it.
for (const output of outputs) output.on('error', () => undefined);

process.exitCode = await run(process.argv);
await Promise.all(outputs.map((output) => new Promise((flushed) => output.write('', flushed))));
setTimeout(() => process.exit(), LINGER_MS).unref();
