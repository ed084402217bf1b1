import { table, tbody, td, th, thead, tr, type View } from './elements.js';

export interface Column<Row> {
  readonly title: string;
  /** Decides the width. Columns without one share what is left. */
  readonly kind?: 'number' | 'time' | 'short' | 'id';
  readonly cell: (row: Row) => View;
}

/** A row keeps its elements, and so its focus and selection, for as long as it keeps its key. */
export function tableOf<Row>(
  columns: readonly Column<Row>[],
  rows: readonly Row[],
  keyOf: (row: Row, index: number) => string,
): View {
  const headings = columns.map(({ title, kind }) => th({ class: kind, scope: 'col' }, title));
  const cells = (row: Row): View =>
    columns.map(({ title, kind, cell }) => td({ class: kind, 'data-label': title }, cell(row)));
  return table(
    {},
    thead({}, tr({}, headings)),
    tbody(
      {},
      rows.map((row, index) => tr({ key: keyOf(row, index) }, cells(row))),
    ),
  );
}
