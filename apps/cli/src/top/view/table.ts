import { fitWidths } from "../../output/table.ts";
import { around, filled, joined, type Line, quiet, type Span, span, widthOf, withCursor } from "./line.ts";

export type Column<Row> = {
  title: string;
  cell: (row: Row) => Line | Span | string | null | undefined;
  /** A narrow terminal may cut it to this width, and then leave it out, from the right. */
  shrinksTo?: number;
  toRight?: boolean;
};

function lineOf(cell: ReturnType<Column<unknown>["cell"]>): Line {
  if (!cell) return [];
  return typeof cell === "string" ? [span(cell)] : [cell].flat();
}

/** The titles, and then a line for each row. An empty column is left out. */
export function aligned<Row>(columns: Column<Row>[], rows: Row[], width: number) {
  const body = rows.map((row) => columns.map(({ cell }) => lineOf(cell(row))));
  const natural = columns.map(({ title }, column) => {
    const widest = Math.max(0, ...body.map((cells) => widthOf(cells[column] ?? [])));
    return widest && Math.min(width, Math.max(widest, title.length));
  });
  const least = columns.map(({ shrinksTo }) => shrinksTo);
  const widths = fitWidths(natural, least, width);
  const fitted = (cell: Line, column: number) =>
    widths[column] ? filled(cell, widths[column], columns[column]?.toRight) : [];
  const titles = columns.map(({ title }) => [quiet(title.toUpperCase())]);
  return [titles, ...body].map((cells) => joined(cells.map(fitted), span("  ")));
}

export function table<Row>(columns: Column<Row>[], rows: Row[], index: number, width: number, height: number) {
  const shown = around(rows, index, height - 1);
  const cursorLine = shown.indexOf(rows[index] as Row) + 1;
  return aligned(columns, shown, width - 3).map((line, row) => withCursor(line, row > 0 && row === cursorLine, width));
}
