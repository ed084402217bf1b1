import { Inject, Injectable, SetMetadata, type Type } from '@nestjs/common';
import { ModulesContainer } from '@nestjs/core';
import type { BaseConsumer } from '../consumer/base-consumer.js';

const CONSUMER_NAME = 'queuepro:consumer';
const APP = Symbol('app');

const subclassByTransport = new WeakMap<object, Type>();

/** Makes a `BaseConsumer` subclass the Nest provider that runs the `<name>-consumer` block. */
export function Consumer(name: string): (target: Type<BaseConsumer>) => void {
  return (target) => {
    Injectable()(target);
    SetMetadata(CONSUMER_NAME, name.replace(/-consumer$/, ''))(target);
    announceToTransports(target);
  };
}

export function consumerNameOf(target: unknown): string | undefined {
  if (typeof target !== 'function') return undefined;
  return Reflect.getMetadata(CONSUMER_NAME, target) as string | undefined;
}

/** One of the `@Consumer()` providers of the app that `transport` serves, if it has any. */
export function subclassBeside(transport: object): Type | undefined {
  return subclassByTransport.get(transport);
}

/** Nest shows a transport none of the app's providers, but does show a provider the transports. */
function announceToTransports(subclass: Type<BaseConsumer>): void {
  const prototype = subclass.prototype as object;
  Inject(ModulesContainer)(prototype, APP);
  Object.defineProperty(prototype, APP, {
    configurable: true,
    set(modules: ModulesContainer) {
      modules
        .getRpcTargetRegistry<object>()
        .subscribe((transport) => subclassByTransport.set(transport, subclass));
    },
  });
}
