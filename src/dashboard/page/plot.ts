import uPlot from 'uplot';
import { formatTime } from './format.js';

const SHORTEST_SPAN_SECONDS = 60;

export interface PlotOptions {
  /** The CSS property that holds each line's colour. */
  readonly colours: readonly string[];
  readonly format: (value: number) => string;
  /** Given the index of the second under the pointer, if any. */
  readonly onPoint: (index: number | undefined) => void;
}

export interface Plot {
  show(seconds: number[], lines: (number | null)[][]): void;
  remove(): void;
}

/** A time chart that follows its container's size and the colour scheme. */
export function createPlot(
  container: HTMLElement,
  { colours, format, onPoint }: PlotOptions,
): Plot {
  const styleOf = (name: string): string => getComputedStyle(container).getPropertyValue(name);
  const size = (): { width: number; height: number } => ({
    width: container.clientWidth,
    height: container.clientHeight,
  });
  const axis = {
    font: `11px ${styleOf('--sans')}`,
    stroke: () => styleOf('--muted'),
    ticks: { show: false },
  };
  const timeAxis: uPlot.Axis = {
    ...axis,
    size: 28,
    space: 72,
    grid: { show: false },
    values: (_plot, seconds) => seconds.map((second) => formatTime(second * 1000)),
  };
  const valueAxis: uPlot.Axis = {
    ...axis,
    size: 60,
    grid: { stroke: () => styleOf('--line'), width: 1 },
    values: (_plot, values) => values.map(format),
  };
  const lines = colours.map((colour) => ({
    stroke: () => styleOf(colour),
    fill: () => `${styleOf(colour)}18`,
    width: 1.5,
    // A lone call between quiet seconds has no line to be seen on.
    points: { show: false, size: 4, fill: () => styleOf(colour), filter: lonePoints },
  }));
  const plot = new uPlot(
    {
      ...size(),
      padding: [14, 24, 0, 0],
      legend: { show: false },
      cursor: { y: false, drag: { x: false }, sync: { key: 'activity' } },
      scales: {
        x: { range: (_plot, first, last) => [Math.min(first, last - SHORTEST_SPAN_SECONDS), last] },
        y: { range: (_plot, _least, most) => [0, Math.max(2, most * 1.1)] },
      },
      axes: [timeAxis, valueAxis],
      series: [{}, ...lines],
      hooks: { setCursor: [({ cursor }) => onPoint(cursor.idx ?? undefined)] },
    },
    [[], ...colours.map(() => [])],
    container,
  );
  const resizes = new ResizeObserver(() => plot.setSize(size()));
  resizes.observe(container);
  return {
    show: (seconds, values) => plot.setData([seconds, ...values]),
    remove() {
      resizes.disconnect();
      plot.destroy();
    },
  };
}

function lonePoints(plot: uPlot, line: number): number[] {
  const values = Array.from(plot.data[line] ?? []);
  const isGap = (index: number): boolean => typeof values[index] !== 'number';
  return [...values.keys()].filter((at) => !isGap(at) && isGap(at - 1) && isGap(at + 1));
}
