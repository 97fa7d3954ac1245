import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";

export type Column<Row> = {
  title: string;
  cell: (row: Row) => ComponentChildren;
  /** `wide` takes the room that is left, `number` aligns right, and a phone shows the title of a `titled` cell. */
  class?: string;
};

type Props<Row> = {
  columns: (Column<Row> | false | undefined)[];
  rows: Row[];
  keyOf: (row: Row) => string | number;
  attributesOf?: (row: Row) => Record<string, string | undefined>;
  class?: string;
};

/** On a phone, each row wraps into a block. */
export function Table<Row>({ columns, rows, keyOf, attributesOf, class: style }: Props<Row>) {
  const shown = columns.filter((column) => !!column);
  return (
    <table class={`table ${style ?? ""}`}>
      <thead>
        <tr>
          {shown.map((column) => (
            <th key={column.title} scope="col" class={column.class}>
              {column.title}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr key={keyOf(row)} {...attributesOf?.(row)}>
            {shown.map((column) => (
              <td key={column.title} class={column.class} data-title={column.title}>
                {column.cell(row)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

/** What a picture shows, as a table. It is drawn only once it is opened. */
export function AsTable({ children }: { children: () => ComponentChildren }) {
  const [open, setOpen] = useState(false);
  return (
    <details class="as-table" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>As a table</summary>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it */}
      {open && <div tabIndex={0}>{children()}</div>}
    </details>
  );
}
