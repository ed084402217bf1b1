import { execFileSync } from 'node:child_process';

const MODULE = new URL('../../dist/telemetry/create-log.js', import.meta.url);

test('a JSON log line is one line of JSON, whatever its fields and message hold', () => {
  const program = `
    import { createLog } from '${MODULE}';
    const log = createLog({ level: 'info', format: 'json' });
    const text = 'a "b" \\\\ \\n\\u001b \\ud800 é';
    log.debug({}, 'below the level');
    log.info({}, '');
    log.warn({ text, n: -1.5, nan: NaN, absent: undefined, none: null, list: [true], type: Map }, text);`;
  const output = execFileSync(process.execPath, ['--input-type=module', '-e', program]);

  const lines = output.toString().trimEnd().split('\n');
  const [text, time] = ['a "b" \\ \n\u001b \ud800 é', expect.any(Number)];
  expect(lines.map((line) => JSON.parse(line))).toEqual([
    { level: 'info', time, msg: '' },
    {
      level: 'warn',
      time,
      text,
      n: -1.5,
      nan: null,
      none: null,
      list: [true],
      type: null,
      msg: text,
    },
  ]);
});
