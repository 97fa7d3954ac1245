// Which tabs a filter means. A list and its count both take it from here, so they cannot disagree.
import { finalStates, type TabState, type tabFilter, tabStates } from "@tabwatch/protocol";
import { and, eq, inArray, isNull, not, type SQL, sql } from "drizzle-orm";
import type { z } from "zod";
import { readSpellings } from "../../db/builds.ts";
import type { Database } from "../../db/database.ts";
import { contains, inScope, matchesUser, type Scope } from "../../db/filters.ts";
import { tabBuild, tabLabels, tabText } from "../../db/indexed.ts";
import { tabJson } from "../../db/records.ts";
import { tabRecords } from "../../db/schema.ts";
import type { Live } from "./live.ts";

export type Source = { database: Database; live: Live };
export type Filter = z.output<typeof tabFilter> & Scope;

/** Tabs that one index serves. A list shows the parts of tier 0 before those of tier 1. */
export type Part = { where: SQL | undefined; tier: number };

const { room, gone, rank, state: stateColumn } = tabRecords;
const isFinal = (state: TabState) => finalStates.includes(state);

/** `name`, `name=value` or `name:value`. A name may itself hold a colon. */
function hasLabel(filter: string) {
  const [, name, value] = (filter.includes("=") ? /^(.*?)=(.*)$/s : /^(.*?):(.*)$/s).exec(filter) ?? [];
  const named = sql`${tabLabels} ? ${filter}`;
  if (name === undefined) return named;
  return sql`(${tabLabels} @> ${JSON.stringify({ [name.trim()]: value?.trim() })}::text::jsonb or ${named})`;
}

/** The tabs that would pass for live, and have not been heard since the server came back. */
export async function isAwaited(live: Live, filter: Filter) {
  if (filter.gone) return live.requireServed(filter.room).then(() => sql`false`);
  const keys = (await live.awaitedTabs(filter.room)).map(({ room, id }) => `${id} ${room}`);
  return keys.length
    ? sql`(tab_id || ' ' || room in (select jsonb_array_elements_text(${JSON.stringify(keys)}::text::jsonb)))`
    : sql`false`;
}

/** Whether its state began then or later. A gone tab's `rank` holds that time, and has an index. */
function inStateSince(time: string) {
  const stamp = Date.parse(time);
  const since = sql`(${tabJson.json("verdict.sinceStamp")})::float8`;
  return sql`(${gone} and ${rank} <= ${-stamp} or not ${gone} and ${since} >= ${stamp})`;
}

function byState({ state, gone: wanted }: Filter): Part[] {
  if (state && state !== "any") {
    // A tab in a final state is always gone, and asking would keep the index from answering alone.
    const goneAsWanted = wanted === undefined || (wanted && isFinal(state)) ? undefined : eq(gone, wanted);
    return [{ where: and(eq(stateColumn, state), goneAsWanted), tier: 0 }];
  }
  const open = [{ where: not(gone), tier: 0 }];
  if (!(wanted ?? state === "any")) return open;
  const others = tabStates.filter((each) => !isFinal(each));
  const ended = [...finalStates.map((each) => eq(stateColumn, each)), and(gone, inArray(stateColumn, others))];
  return [...(wanted ? [] : open), ...ended.map((where) => ({ where, tier: 1 }))];
}

/** A search asks twice, so that the tabs whose text is in an index are found there alone. */
const bySearch = (search: string | undefined) =>
  search
    ? [contains(tabRecords.search, search), and(isNull(tabRecords.search), contains(tabText, search))]
    : [undefined];

/** The rows that `select` gives for each part of the matching tabs. `awaited` is `isAwaited`, if the caller has it. */
export async function matching({ database, live }: Source, filter: Filter, select: (part: Part) => SQL, awaited?: SQL) {
  const { user, label = [], build, search, awaiting, since, until } = filter;
  const common = and(
    inScope(room, filter),
    matchesUser(tabRecords.userId, user),
    build ? inArray(tabBuild, await readSpellings(database, build)) : undefined,
    ...label.map(hasLabel),
    awaiting === undefined ? undefined : sql`${awaited ?? (await isAwaited(live, filter))} = ${awaiting}`,
    since ? inStateSince(since) : undefined,
    until ? not(inStateSince(until)) : undefined,
  );
  const selects = byState(filter).flatMap(({ where, tier }) =>
    bySearch(search).map((found) => sql`(${select({ where: and(common, where, found), tier })})`),
  );
  return sql.join(selects, sql` union all `);
}
