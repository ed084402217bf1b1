import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { type ConsumerStatus, consumerStatus } from '../admin/status.js';
import { errorMessage } from '../error-message.js';
import { Service } from './service.js';

const FRESH_MS = 1000;
/** A broker that cannot store may still count, so it is asked, but not waited for. */
const TROUBLED_BROKER_MS = 300;

export interface Reading {
  statuses?: ConsumerStatus[];
  problem?: string;
}

/** Every consumer's depths. However many are polling, the broker is asked once a second. */
@Injectable()
export class Depths {
  private latest: { reading: Promise<Reading>; staleAt: number } | undefined;

  constructor(private readonly service: Service) {}

  read(): Promise<Reading> {
    if (!this.latest || performance.now() > this.latest.staleAt) {
      const latest = (this.latest = { reading: this.ask(), staleAt: Infinity });
      void latest.reading.then(() => (latest.staleAt = performance.now() + FRESH_MS));
    }
    const { reading } = this.latest;
    if (!this.service.broker.problem) return reading;
    return Promise.race([reading, sleep(TROUBLED_BROKER_MS, {}, { ref: false })]);
  }

  /** Whoever has just emptied a queue expects to see that. */
  forget(): void {
    this.latest = undefined;
  }

  private ask(): Promise<Reading> {
    const { broker, settings } = this.service;
    return Promise.all(
      settings.consumers.map((options) => consumerStatus(broker, options, this.service.workers)),
    ).then(
      (statuses) => ({ statuses }),
      (error) => ({ problem: errorMessage(error) }),
    );
  }
}
