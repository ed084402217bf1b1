// Installs the last commit as a user would, from a tarball and from git, and uses what arrives.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath, pathToFileURL } from 'node:url';

const CHECKOUT = fileURLToPath(new URL('../..', import.meta.url));
const BIN = 'node_modules/.bin/queuepro';
const NPM_FLAGS = ['--no-audit', '--no-fund', '--prefer-offline'];
const COMMAND_TIMEOUT_MS = 600_000;
const SERVICE_TIMEOUT_MS = 60_000;
const SHIPPED =
  /^(package\.json|README\.md|CHANGELOG\.md|LICENSE|dist\/.+\.(js|d\.ts|html|css|svg))$/;
const CONFIG = {
  broker: { url: 'embedded' },
  server: { port: 0 },
  'membership-consumer': { x_delay: 50 },
};

const scratch = mkdtempSync(join(tmpdir(), 'queuepro-install-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));

function run(cwd, program, args, input) {
  const options = { cwd, input, encoding: 'utf8', stdio: 'pipe', timeout: COMMAND_TIMEOUT_MS };
  return execFileSync(program, args, options);
}

/** Goes on after a failure, so that one run shows them all. */
async function check(title, body) {
  try {
    await body();
    console.log(`ok    ${title}`);
    return true;
  } catch (error) {
    console.log(`FAIL  ${title}\n${error.message}\n${error.stdout ?? ''}`);
    process.exitCode = 1;
    return false;
  }
}

/** Starts a program, hands `use` its first line that matches, and stops it. Gives its exit code. */
async function withProcess(cwd, args, pattern, use) {
  const stdio = ['ignore', 'pipe', 'inherit'];
  const limit = { timeout: SERVICE_TIMEOUT_MS, killSignal: 'SIGKILL' };
  const child = spawn(process.execPath, args, { cwd, stdio, ...limit });
  const exited = once(child, 'exit');
  const lines = [];
  try {
    for await (const line of createInterface({ input: child.stdout })) {
      lines.push(line);
      if (pattern.test(line)) break;
    }
    assert.match(lines.join('\n'), pattern);
    await use(lines.at(-1));
  } finally {
    child.stdout.resume();
    child.kill('SIGTERM');
    await exited;
  }
  return child.exitCode;
}

/** Fetches a file, and then whatever it links to or imports. */
async function fetchWithAssets(url, seen = new Set()) {
  if (seen.has(url.href)) return seen;
  seen.add(url.href);
  const response = await fetch(url);
  assert.equal(response.status, 200, `${url.pathname} answered ${response.status}`);
  const isPage = response.headers.get('content-type').includes('html');
  const links = isPage
    ? /<(?:script|link|img)\b[^>]*?\b(?:src|href)="(?!data:)([^"]+)"/g
    : /\b(?:from|import) ['"]([./][^'"]+)['"]/g;
  for (const [, link] of (await response.text()).matchAll(links)) {
    const asset = new URL(link, url);
    assert.equal(asset.origin, url.origin, `${link} is not part of the package`);
    await fetchWithAssets(asset, seen);
  }
  return seen;
}

async function checkService(folder) {
  const code = await withProcess(folder, [BIN, 'start'], /Listening on/, async (line) => {
    const page = new URL(`http://127.0.0.1:${JSON.parse(line).port}/`);
    const files = [...(await fetchWithAssets(page))].join('\n');
    assert.match(files, /\.js$/m);
    assert.match(files, /\.css$/m);
  });
  assert.equal(code, 0);
}

/** The subclass must refuse the first answer, which the stock rule would accept. */
async function checkApp(folder, extension) {
  copyFileSync(new URL('app.ts', import.meta.url), join(folder, `app.${extension}ts`));
  const compilerOptions = {
    strict: true,
    target: 'ES2023',
    module: 'NodeNext',
    types: ['node'],
    experimentalDecorators: true,
    emitDecoratorMetadata: true,
  };
  const files = [`app.${extension}ts`];
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions, files }));
  run(folder, 'node_modules/.bin/tsc', []);

  const answers = ['PENDING', 'ACTIVE'];
  const partner = createServer((_request, response) => response.end(answers.shift()));
  await once(partner.listen(0, '127.0.0.1'), 'listening');
  try {
    const job = JSON.stringify({ url: `http://127.0.0.1:${partner.address().port}` });
    const id = run(folder, BIN, ['enqueue'], job).trim();
    await withProcess(folder, [`app.${extension}js`], /^activated/m, (line) => {
      assert.equal(line, `activated ${id} after 2 tries`);
    });
  } finally {
    partner.close();
  }
}

async function checkInstall(name, source, tools) {
  const folder = join(scratch, name);
  mkdirSync(folder);
  writeFileSync(join(folder, 'package.json'), '{"private":true}');
  const install = (...packages) => run(folder, 'npm', ['install', ...NPM_FLAGS, ...packages]);
  if (!(await check(`${name}: installs`, () => install(source)))) return;

  await check(`${name}: the demo runs`, () => assert.match(run(folder, BIN, ['demo']), /given up/));
  writeFileSync(join(folder, 'application.yml'), JSON.stringify(CONFIG));
  await check(`${name}: the service starts and serves its dashboard`, () => checkService(folder));
  for (const entry of ['queuepro/testing', 'queuepro/browser', 'queuepro/outbox']) {
    const script = `import('${entry}').then((all) => console.log(Object.keys(all).join()))`;
    await check(`${name}: ${entry} imports`, () => {
      assert.match(run(folder, process.execPath, ['--eval', script]), /\w/);
    });
  }
  await check(`${name}: Nest is installed once`, () => {
    for (const part of ['@nestjs/common', '@nestjs/core']) {
      const copies = run(folder, 'npm', ['ls', '--all', '--parseable', part]).trim().split('\n');
      assert.equal(copies.length, 1, copies.join('\n'));
    }
  });
  if (!(await check(`${name}: TypeScript installs beside it`, () => install(...tools)))) return;
  await check(`${name}: an ESM app compiles and runs a job`, () => checkApp(folder, 'm'));
  await check(`${name}: a CommonJS app compiles and runs a job`, () => checkApp(folder, 'c'));
}

const clone = join(scratch, 'clone');
run(scratch, 'git', ['clone', '--quiet', CHECKOUT, clone]);
const manifest = JSON.parse(readFileSync(join(clone, 'package.json'), 'utf8'));
const tools = ['typescript', '@types/node'].map(
  (tool) => `${tool}@${manifest.devDependencies[tool]}`,
);
const tarball = join(clone, `${manifest.name}-${manifest.version}.tgz`);

const isPacked = await check('a fresh clone builds and packs', () => {
  run(clone, 'npm', ['ci', '--ignore-scripts', ...NPM_FLAGS]);
  run(clone, 'npm', ['pack']);
});
if (isPacked) {
  await check('the tarball holds what users need, and nothing else', () => {
    const files = run(clone, 'tar', ['-tzf', tarball]).match(/(?<=^package\/).+/gm);
    const targets = Object.values(manifest.exports).flatMap((entry) => entry.types ?? []);
    const needed = ['README.md', 'CHANGELOG.md', 'LICENSE', ...targets.map((file) => join(file))];
    const missing = needed.filter((file) => !files.includes(file));
    const extra = files.filter((file) => !SHIPPED.test(file));
    assert.deepEqual({ missing, extra }, { missing: [], extra: [] });
  });
  await checkInstall('tarball', tarball, tools);
  await checkInstall('git', `git+${pathToFileURL(clone).href}`, tools);
}
