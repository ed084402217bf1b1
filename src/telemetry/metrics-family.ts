import { AggregatorRegistry } from 'prom-client';

export type Labels = Record<string, string | number>;

export interface Sample {
  readonly labels: Labels;
  readonly value: number;
  /** For a histogram's `_bucket`, `_sum` and `_count`. */
  readonly metricName?: string;
}

/** One metric, in the form that prom-client passes between processes. */
export interface Family {
  readonly name: string;
  readonly type: 'counter' | 'gauge' | 'histogram';
  readonly help: string;
  readonly values: readonly Sample[];
}

export function counter(name: string, help: string, values: readonly Sample[]): Family {
  return { name, type: 'counter', help, values };
}

export function gauge(name: string, help: string, values: readonly Sample[]): Family {
  return { name, type: 'gauge', help, values };
}

/** One sample for each count, with its key as the label `name`. */
export function samplesBy(name: string, counts: Record<string, number>, labels: Labels): Sample[] {
  return Object.entries(counts).map(([key, value]) => ({
    labels: { ...labels, [name]: key },
    value,
  }));
}

/** Written by a registry of its own, so that a host app's stays untouched. */
export function prometheusText(families: readonly Family[]): Promise<string> {
  const metrics = families.map((family) => ({ ...family, aggregator: 'first' }));
  return AggregatorRegistry.aggregate([metrics]).metrics();
}
