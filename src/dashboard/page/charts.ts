import { h } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Series } from '../../telemetry/activity-series.js';
import { div, span, strong, type View } from './elements.js';
import { formatBriefly, formatMs } from './format.js';
import { card } from './parts.js';
import { createPlot, type Plot } from './plot.js';

interface ChartKind {
  readonly title: string;
  readonly format: (value: number) => string;
  readonly lines: readonly { field: keyof Series; name: string; colour: string }[];
}

const perSecond = (count: number): string => `${formatBriefly(count)}/s`;

const CHARTS: readonly ChartKind[] = [
  {
    title: 'Throughput',
    format: perSecond,
    lines: [{ field: 'succeeded', name: 'successful tries', colour: '--chart-main' }],
  },
  {
    title: 'Failures',
    format: perSecond,
    lines: [{ field: 'failed', name: 'failed tries', colour: '--chart-bad' }],
  },
  {
    title: 'Latency',
    format: formatMs,
    lines: [
      { field: 'p50_ms', name: 'p50', colour: '--chart-p50' },
      { field: 'p99_ms', name: 'p99', colour: '--chart-p99' },
    ],
  },
];

export function charts(series: Series | undefined): View {
  return div(
    'charts',
    CHARTS.map((kind) => h(Chart, { kind, series })),
  );
}

function Chart({ kind, series }: { kind: ChartKind; series: Series | undefined }): View {
  const { title, format, lines } = kind;
  const container = useRef<HTMLDivElement>(null);
  const plot = useRef<Plot>(null);
  const [pointed, onPoint] = useState<number>();

  useEffect(() => {
    if (!container.current) return;
    const colours = lines.map(({ colour }) => colour);
    plot.current = createPlot(container.current, { colours, format, onPoint });
    return () => plot.current?.remove();
  }, []);

  useEffect(() => {
    if (!series) return;
    const values = lines.map(({ field }) => series[field]);
    plot.current?.show(series.at, values);
  }, [series]);

  const readings = lines.map(({ field, name, colour }) => {
    const value = series?.[field].at(pointed ?? -1);
    return span(
      { class: 'reading', style: { '--swatch': `var(${colour})` } },
      span('muted', name),
      strong({}, typeof value === 'number' ? format(value) : '–'),
    );
  });
  return card(
    title,
    div('row push', readings),
    div({ class: 'plot', ref: container, role: 'img', 'aria-label': `${title} by the second` }),
  );
}
