#!/usr/bin/env node
import { Command } from 'commander';
import { loadSettings } from './config/load.js';

const program = new Command('queuepro').option('--config <file>');
program.command('start').action(async () => {
  const { start } = await import('./cli/start.js');
  process.exit(await start(loadSettings(program.opts<{ config?: string }>().config)));
});
await program.parseAsync();
