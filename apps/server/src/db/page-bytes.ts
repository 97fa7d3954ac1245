// Keeps a page of large items from filling the server's memory. The cut is made in SQL, before they travel.
import { maxPageBytes } from "@tabwatch/protocol";
import { type SQL, type SQLWrapper, sql } from "drizzle-orm";
import type { Database } from "./database.ts";
import { exactFields } from "./exact-json.ts";
import { events } from "./schema.ts";

/** The column, or null in the rows that come after `maxPageBytes`. Use it on rows that are already limited. */
export const whileItFits = <Value>(column: SQLWrapper, order: SQL) =>
  sql<Value | null>`case when coalesce(sum(octet_length(${column}::text)) over
    (order by ${order} rows between unbounded preceding and 1 preceding), 0) < ${maxPageBytes} then ${column} end`;

type Data = typeof events.$inferSelect.data;

/** An event's data, or null if it is large. Telling which does not unpack it. */
export const smallData = sql<Data | null>`case when pg_column_compression(${events.data}) is null
  and pg_column_size(${events.data}) <= 2048 then ${events.data} end`;

let lastRead: Promise<unknown> | null = null;

/** Large data is read for one reader at a time, or hundreds would hold theirs at once. Those in line share a failure. */
function inTurn<Result>(read: () => Promise<Result>) {
  const result = (lastRead ?? Promise.resolve()).then(read).finally(() => {
    if (lastRead === result) lastRead = null;
  });
  lastRead = result;
  return result;
}

/** The first of these events that fit, with their large data read. A thousand may hold a gigabyte, so it reads no more. */
export async function eventsThatFit<Row extends { seq: number; data: Data | null }>(
  database: Database,
  rows: Row[],
  bytes: number,
) {
  const seqs = rows.filter(({ data }) => data === null).map(({ seq }) => seq);
  const read =
    seqs.length === 0
      ? []
      : await inTurn(() =>
          database.rows<{ json: string | null }>(sql`
    with recursive walk(n, json, bytes) as (
      select 0, null::text, 0
      union all select n + 1, item, bytes + coalesce(octet_length(item), 0) from walk, lateral (
        select (select data::text from ${events} where seq = (${`{${seqs}}`}::text::bigint[])[n + 1]) as item offset 0) found
      where bytes < ${bytes} and n < ${seqs.length})
    select json from walk where n > 0 order by n`),
        );
  const fitting: (Row & { data: Data })[] = [];
  let size = 0;
  for (const row of rows) {
    const json = row.data ? JSON.stringify(row.data) : read.shift()?.json;
    if (size >= bytes || json === undefined) return { fitting, cutBefore: row.seq };
    // It has been removed since.
    if (json === null) continue;
    size += json.length;
    fitting.push({ ...row, data: exactFields<Data>(row.data ?? JSON.parse(json)) });
  }
  return { fitting };
}
