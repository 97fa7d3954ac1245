// What the two kinds of retention share.

import { sql } from "drizzle-orm";
import { tabJson } from "../../db/records.ts";

export type TabKey = { room: string; tab_id: string };

export const timeOf = (stamp: number) => sql`to_timestamp(${stamp / 1000}::float8)`;

/** Whether the core may still revise the row of `loads` named `stored`. If it were deleted, a revision would count it twice. */
export const isRevisable = sql`exists (
  select from tabwatch.tab_records tab where (tab.room, tab.tab_id) = (stored.room, stored.tab_id)
    and (${tabJson.text("load.id")} = stored.load or ${tabJson.contains("past", [{ row: { load: sql`stored.load` } }])}))`;
