// What the two kinds of retention share.
import { sql } from "drizzle-orm";

export type TabKey = { room: string; tab_id: string };

export const timeOf = (stamp: number) => sql`to_timestamp(${stamp / 1000}::float8)`;

/** Of a row of `loads` named `kept`. Such a load stays, since writing it again would count it twice. */
export const isRevisable = sql`exists (
  select from tabwatch.tab_records tab where (tab.room, tab.tab_id) = (kept.room, kept.tab_id)
    and (record #>> '{load,id}' = kept.load
      or record -> 'past' @> jsonb_build_array(jsonb_build_object('row', jsonb_build_object('load', kept.load)))))`;
