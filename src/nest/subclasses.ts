import type { DiscoveryService } from '@nestjs/core';
import { BaseConsumer } from '../consumer/base-consumer.js';
import { consumerNameOf } from './consumer.decorator.js';

/** The consumers that the app's providers stand for. It needs no instance to exist yet. */
export function subclassNames(discovery: DiscoveryService): string[] {
  const names = discovery.getProviders().map(({ metatype }) => consumerNameOf(metatype));
  return [...new Set(names.filter((name) => name !== undefined))];
}

/** The app's `@Consumer()` providers, by name. */
export function findSubclasses(discovery: DiscoveryService): Map<string, BaseConsumer> {
  const found = new Map<string, BaseConsumer>();
  for (const provider of discovery.getProviders()) {
    const instance: unknown = provider.instance;
    const type = (instance as object | undefined)?.constructor;
    const name = consumerNameOf(type);
    if (name === undefined) continue;
    if (!(instance instanceof BaseConsumer) || !provider.isDependencyTreeStatic()) {
      throw new Error(
        `${type?.name} must extend BaseConsumer, and may not be request-scoped or depend on a provider that is`,
      );
    }
    const other = found.get(name);
    if (other && other !== instance) {
      throw new Error(
        `${other.constructor.name} and ${type?.name} are both @Consumer('${name}'); provide only one, once`,
      );
    }
    found.set(name, instance);
  }
  return found;
}
