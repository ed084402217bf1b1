import { oneLine } from './terminal.js';

type Cell = string | number | null | undefined;

export function formatCount(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ',');
}

/** `1 job`, `2,000 jobs`. */
export function countOf(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** Columns two spaces apart. A column that holds a number is aligned to the right. */
export function table(rows: Cell[][], indent = ''): string {
  const texts = rows.map((row) => row.map(cellText));
  const columns = (rows[0] ?? []).map((_, column) => ({
    width: texts.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0),
    isNumeric: rows.some((row) => typeof row[column] === 'number'),
  }));
  const line = (row: string[]): string =>
    columns
      .map(({ width, isNumeric }, column) => {
        const text = row[column] ?? '';
        if (isNumeric) return text.padStart(width);
        return column === columns.length - 1 ? text : text.padEnd(width);
      })
      .join('  ');
  return texts.map((row) => indent + line(row).trimEnd()).join('\n');
}

/** What a stored header holds may be of any type. */
function cellText(cell: unknown): string {
  if (typeof cell === 'number') return formatCount(cell);
  if (cell === null || cell === undefined) return '-';
  return oneLine(typeof cell === 'string' ? cell : JSON.stringify(cell));
}
