// Removes the old history of watched-only tabs, which anyone with a public token can add to.
import { sql } from "drizzle-orm";
import { type Batches, batchRows, recordset } from "../../db/batches.ts";
import { tabCreated, watchedOnly } from "../../db/indexed.ts";
import { isRevisable, type TabKey, timeOf } from "./expiry.ts";

/** What a tab causes by itself. What an operator did to it stays, and so then does its record. */
const ownKinds = sql`('tab-state', 'tab-gone', 'verdict-revised', 'tab-reloaded', 'tab-duplicated', 'tab-reconnected')`;

/** These events leave no notice behind, so they wait for the webhooks that are being sent them. */
const delivered = sql`seq <= all(select cursor from tabwatch.webhooks where not paused)`;

/** Gives each page of tabs, once their old events and loads have gone, with only those that went before `cutoff`. */
export async function* expireWatched(batches: Batches, cutoff: number) {
  const pages = batches.pages<TabKey & { created: number; due: boolean }>(
    (last) => sql`
      select ${tabCreated} as created, room, tab_id, gone and rank > ${-cutoff}::float8 as due
      from tabwatch.tab_records where ${watchedOnly} and ${tabCreated} < ${cutoff}::float8
        and ${last ? sql`(${tabCreated}, room, tab_id) > (${last.created}::float8, ${last.room}, ${last.tab_id})` : sql`true`}
      order by 1, room, tab_id limit ${batchRows.records}`,
  );
  for await (const page of pages) {
    const given = recordset(page, "room text, tab_id text");
    const events = sql`
      delete from tabwatch.events where seq = any(array(
        select seq from ${given}, lateral (
          select seq from tabwatch.events where (room, tab_id) = (given.room, given.tab_id)
            and at < ${timeOf(cutoff)} and kind in ${ownKinds} and ${delivered} limit ${batchRows.events}) old
        limit ${batchRows.events}))
      returning 1`;
    // Their counts go too, since each made-up build has rows of its own there.
    const loads = sql`
      with gone as (
        delete from tabwatch.loads where ctid = any(array(
          select kept.ctid from tabwatch.loads kept join ${given} using (room, tab_id)
          where coalesce(ended_at, kept.at) < ${timeOf(cutoff)} and not ${isRevisable}
          limit ${batchRows.records} for update of kept skip locked))
        returning loads)
      select tabwatch.tally('{}', tabwatch.count_loads(array_agg(loads))) from gone having count(*) > 0`;
    for (const statement of [events, loads]) for await (const _ of batches.pages(() => statement));
    yield page.filter(({ due }) => due);
  }
}
