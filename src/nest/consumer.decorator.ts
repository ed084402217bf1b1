import { Injectable, SetMetadata, type Type } from '@nestjs/common';
import type { BaseConsumer } from '../consumer/base-consumer.js';

const CONSUMER_NAME = 'queuepro:consumer';

/** Makes a `BaseConsumer` subclass the Nest provider that runs the `<name>-consumer` block. */
export function Consumer(name: string): (target: Type<BaseConsumer>) => void {
  return (target) => {
    Injectable()(target);
    SetMetadata(CONSUMER_NAME, name.replace(/-consumer$/, ''))(target);
  };
}

export function consumerNameOf(target: unknown): string | undefined {
  if (typeof target !== 'function') return undefined;
  return Reflect.getMetadata(CONSUMER_NAME, target) as string | undefined;
}
