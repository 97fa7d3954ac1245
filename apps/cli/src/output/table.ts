import { atTerminal, type Colour, paint, printLines, say, widthOf } from "./streams.ts";
import { fit, pad, plain } from "./text.ts";

/** `text` is for a pipe, and also for a terminal unless `brief` is given. */
export type Cell = { text: string; brief?: string; colour?: Colour };
export type Value = Cell | string | number | null | undefined;
export type Column<Row> = {
  title: string;
  value: (row: Row) => Value;
  /** A narrow terminal may cut it to this width, and then leave it out. Other columns stay whole. */
  shrinksTo?: number;
};

const gap = "  ";
const cellOf = (value: Value): Cell => (typeof value === "object" && value ? value : { text: `${value ?? ""}` });
const shown = ({ text, brief }: Cell) => plain(brief ?? text);

export const pipeRow = (values: Value[]) => values.map((value) => plain(cellOf(value).text)).join("\t");

/** Cells side by side. A width of 0 leaves its cell out. */
export function terminalRow(values: Value[], widths: number[]) {
  const cells = values.map(cellOf).flatMap((cell, index) => {
    const width = widths[index] ?? 0;
    if (width === 0) return [];
    const text = fit(shown(cell), width);
    return (text && paint(text, cell.colour)) + pad(text, width).slice(text.length);
  });
  return cells.join(gap).trimEnd();
}

/** The widest column gives way first. If even the least does not fit, columns go, from the right. */
export function fitWidths(natural: number[], least: (number | undefined)[], available: number): number[] {
  const widths = [...natural];
  while (widths.reduce((sum, width) => sum + (width && width + gap.length), -gap.length) > available) {
    const spare = widths.map((width, index) => (width > (least[index] ?? Infinity) ? width : 0));
    const widest = Math.max(...spare);
    if (widest > 0) {
      widths[spare.indexOf(widest)] = widest - 1;
      continue;
    }
    const last = widths.findLastIndex((width, index) => width > 0 && least[index] !== undefined);
    return last < 0 ? widths : fitWidths(natural.with(last, 0), least, available);
  }
  return widths;
}

export async function printTable<Row>(columns: Column<Row>[], rows: Row[], whenEmpty: string) {
  const body = rows.map((row) => columns.map(({ value }) => cellOf(value(row))));
  if (!atTerminal) return printLines(body.map(pipeRow));
  if (rows.length === 0) return say(whenEmpty);
  const natural = columns.map(({ title }, index) => {
    const widest = body.reduce((most, cells) => Math.max(most, Bun.stringWidth(shown(cells[index] as Cell))), 0);
    return widest && Math.max(widest, title.length);
  });
  const least = columns.map(({ shrinksTo }) => shrinksTo);
  const widths = fitWidths(natural, least, widthOf(process.stdout));
  const titles = columns.map(({ title }): Cell => ({ text: title.toUpperCase(), colour: "dim" }));
  return printLines([titles, ...body].map((cells) => terminalRow(cells, widths)));
}

/** One name and value to a line. A terminal gets long values wrapped, and no empty ones. */
export function printFields(fields: [name: string, value: Value][]) {
  if (!atTerminal) return printLines(fields.map(pipeRow));
  const nameWidth = Math.max(...fields.map(([name]) => name.length));
  const room = Math.max(20, widthOf(process.stdout) - nameWidth - gap.length);
  return printLines(
    fields.flatMap(([name, value]) => {
      const cell = cellOf(value);
      const lines = shown(cell) ? Bun.wrapAnsi(shown(cell), room, { hard: true }).split("\n") : [];
      return lines.map(
        (line, index) => paint(pad(index ? "" : name, nameWidth), "dim") + gap + paint(line, cell.colour),
      );
    }),
  );
}
