import { readdir } from 'node:fs/promises';
import type { Type } from '@nestjs/common';

const FOLDER = new URL('../consumers/', import.meta.url);

/** The providers and modules that the files of `src/consumers` export. */
export async function loadOwnConsumers(): Promise<{ providers: Type[]; imports: Type[] }> {
  const files = (await readdir(FOLDER, { recursive: true })).filter((file) => file.endsWith('.js'));
  const modules = await Promise.all(
    files.map((file) => import(new URL(file, FOLDER).href) as Promise<object>),
  );
  const exported = new Set(modules.flatMap((module) => Object.values(module) as unknown[]));
  const classes = [...exported].filter((value): value is Type => typeof value === 'function');
  const hasMetadata = (type: Type, keys: string[]): boolean =>
    keys.some((key) => Reflect.hasOwnMetadata(key, type));
  const imports = classes.filter((type) => hasMetadata(type, ['providers', 'imports']));
  const inModules = imports.flatMap(
    (type) => (Reflect.getMetadata('providers', type) ?? []) as unknown[],
  );
  const providers = classes.filter(
    (type) => hasMetadata(type, ['__injectable__']) && !inModules.includes(type),
  );
  return { providers, imports };
}
