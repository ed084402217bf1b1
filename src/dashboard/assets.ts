import { readdir, readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';

/** Named from the package's root, because browsers need the built page even when `src` is run. */
const PAGE = new URL('../../dist/dashboard/page/', import.meta.url);
const PAGE_FILE = /\.(html|css|svg|js)$/;

/** What the page imports, the name it is served under, and where it is installed. */
const LIBRARIES = [
  { specifier: 'preact', name: 'preact.js', path: 'preact' },
  { specifier: 'preact/hooks', name: 'preact-hooks.js', path: 'preact/hooks' },
  { specifier: 'uplot', name: 'uplot.js', path: 'uplot/dist/uPlot.esm.js' },
  { name: 'uplot.css', path: 'uplot/dist/uPlot.min.css' },
];

/** The text of the page's files, by name. Requests are looked up here and never reach the disk. */
export async function loadAssets(): Promise<ReadonlyMap<string, string>> {
  const require = createRequire(import.meta.url);
  const pageFiles = (await readdir(PAGE)).filter((name) => PAGE_FILE.test(name));
  const files = [
    ...pageFiles.map((name) => ({ name, file: new URL(name, PAGE) })),
    ...LIBRARIES.map(({ name, path }) => ({ name, file: require.resolve(path) })),
  ];
  const assets = new Map<string, string>();
  for (const { name, file } of files) assets.set(name, linkLibraries(await readFile(file, 'utf8')));
  return assets;
}

/** A browser finds a package only by an import map, and that would be an inline script. */
function linkLibraries(text: string): string {
  return text.replace(/\bfrom ?['"]([\w/]+)['"]/g, (original, imported: string) => {
    const library = LIBRARIES.find(({ specifier }) => specifier === imported);
    return library ? `from './${library.name}'` : original;
  });
}
