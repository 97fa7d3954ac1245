// Tabs are read as they are committed, so that a list and its feed cursor agree.
import type { TabRecord } from "@tabwatch/presence";
import {
  maxPageBytes,
  type pageQuery,
  type RoomTabsPage,
  type TabCounts,
  type TabsPage,
  type tabFilter,
} from "@tabwatch/protocol";
import { and, eq, isNull, not, type SQL, type SQLWrapper, sql } from "drizzle-orm";
import { z } from "zod";
import type { Database } from "../../db/database.ts";
import { contains, inScope, type Scope } from "../../db/filters.ts";
import { tabBuild, tabLabels, tabText } from "../../db/indexed.ts";
import { leaseName } from "../../db/lease-row.ts";
import { page, positionOf } from "../../db/paging.ts";
import { tabJson, wholeTab } from "../../db/records.ts";
import { journalHeads, tabRecords } from "../../db/schema.ts";
import type { Engine } from "../../engine/engine.ts";

export type Source = { database: Database; engine: Engine };
type Stored = { record: TabRecord; leader: boolean };

const { room, tabId, gone, rank, leader } = tabRecords;

const views = (engine: Engine, rows: Stored[]) =>
  engine.step((presence, now) => rows.map((row) => presence.view(row.record, row.leader, now)));

/** The column, or null in the rows that come after `maxPageBytes`. Use it on rows that are already limited. */
const whileItFits = <Value>(column: SQLWrapper, order: SQL) =>
  sql<Value | null>`case when coalesce(sum(octet_length(${column}::text)) over
    (order by ${order} rows between unbounded preceding and 1 preceding), 0) < ${maxPageBytes} then ${column} end`;

/** Like `page`, but it also ends before the first record that did not fit. */
function fittingPage<Row extends { record: TabRecord | null }>(
  found: Row[],
  limit: number,
  position: (row: Row) => unknown,
) {
  const fitting = found.filter((row) => row.record !== null).length;
  const { rows, next } = page(found, Math.min(limit, fitting), position);
  return { rows: rows as (Row & { record: TabRecord })[], next };
}

const storedTab = (database: Database, name: string, id: string) =>
  database.run((db) =>
    db
      .select({ record: wholeTab, leader })
      .from(tabRecords)
      .where(and(eq(room, name), eq(tabId, id))),
  );

export const readTab = async ({ database, engine }: Source, name: string, id: string) =>
  views(engine, await storedTab(database, name, id))[0];

export async function readCensus({ database, engine }: Source, name: string, id: string) {
  const [stored] = await storedTab(database, name, id);
  return stored && { samples: engine.step((presence) => presence.census(stored.record)) };
}

export async function readRoomTabs(
  { database, engine }: Source,
  name: string,
  { after, limit }: z.output<typeof pageQuery>,
): Promise<RoomTabsPage> {
  const from = positionOf(z.tuple([z.boolean(), z.number(), z.string()]), after);
  const found = await database.run((db) => {
    const tabs = db
      .select({ record: wholeTab.as("record"), leader, gone, rank, tabId })
      .from(tabRecords)
      .where(and(eq(room, name), from && sql`(${gone}, ${rank}, ${tabId}) > (${from[0]}, ${from[1]}, ${from[2]})`))
      .orderBy(gone, rank, tabId)
      .limit(limit + 1)
      .as("tab");
    const fitted = whileItFits<TabRecord>(tabs.record, sql`${tabs.gone}, ${tabs.rank}, ${tabs.tabId}`);
    return db
      .select({
        seq: journalHeads.seq,
        record: fitted,
        leader: tabs.leader,
        gone: tabs.gone,
        rank: tabs.rank,
        tabId: tabs.tabId,
      })
      .from(journalHeads)
      .leftJoin(tabs, sql`true`)
      .where(eq(journalHeads.name, leaseName))
      .orderBy(tabs.gone, tabs.rank, tabs.tabId);
  });
  const { rows, next } = fittingPage(
    found.flatMap((row) => (row.leader === null ? [] : { ...row, leader: row.leader })),
    limit,
    (row) => [row.gone, row.rank, row.tabId],
  );
  const all = views(engine, rows);
  const cursor = String(found[0]?.seq ?? 0);
  return { tabs: all.filter((tab) => !tab.gone), gone: all.filter((tab) => tab.gone), cursor, next };
}

/** `name`, `name=value` or `name:value`. A name may itself hold a colon. */
function hasLabel(filter: string) {
  const [, name, value] = (filter.includes("=") ? /^(.*?)=(.*)$/s : /^(.*?):(.*)$/s).exec(filter) ?? [];
  const named = sql`${tabLabels} ? ${filter}`;
  if (name === undefined) return named;
  return sql`(${named} or ${tabLabels} @> ${JSON.stringify({ [name.trim()]: value?.trim() })}::text::jsonb)`;
}

type Filter = z.output<typeof tabFilter> & Scope;

/**
 * The rows that `select` gives for the matching tabs. Gone tabs match only a filter on their state.
 * A search asks twice, so that the tabs whose text is in an index are found there alone.
 */
function matching({ user, label, state, build, search, ...scope }: Filter, select: (where: SQL | undefined) => SQL) {
  const where = and(
    inScope(room, scope),
    state ? eq(tabRecords.state, state) : not(gone),
    user ? eq(tabRecords.userId, user) : undefined,
    build ? eq(tabBuild, build) : undefined,
    ...(label ?? []).map(hasLabel),
  );
  if (!search) return select(where);
  const indexed = and(where, contains(tabRecords.search, search));
  const others = and(where, isNull(tabRecords.search), contains(tabText, search));
  return sql`(${select(indexed)}) union all (${select(others)})`;
}

export async function readTabs(
  { database, engine }: Source,
  { after, limit, ...filter }: Filter & z.output<typeof pageQuery>,
): Promise<TabsPage> {
  const from = positionOf(z.tuple([z.string(), z.string()]), after);
  const onward = from && sql`(room, tab_id) > (${from[0]}, ${from[1]})`;
  const order = sql`room, tab_id`;
  const first = sql`order by ${order} limit ${limit + 1}`;
  const keys = matching(
    filter,
    (where) => sql`select room, tab_id from ${tabRecords} where ${and(where, onward)} ${first}`,
  );
  const found = await database.rows<{ record: TabRecord | null; leader: boolean; room: string; tab_id: string }>(sql`
    select ${whileItFits(wholeTab, order)} as record, leader, room, tab_id
    from (select * from (${keys}) keys ${first}) listed join ${tabRecords} using (room, tab_id) order by ${order}`);
  const { rows, next } = fittingPage(found, limit, (row) => [row.room, row.tab_id]);
  return { tabs: views(engine, rows), next };
}

export async function countTabs({ database, engine }: Source, filter: Filter): Promise<TabCounts> {
  const keys = engine.step((presence) => presence.awaitedTabs()).map(({ room, id }) => `${id} ${room}`);
  const awaited = keys.length
    ? sql`tab_id || ' ' || room in (select jsonb_array_elements_text(${JSON.stringify(keys)}::text::jsonb))`
    : sql`false`;
  const counts = matching(
    filter,
    (where) =>
      sql`select state, count(*), count(*) filter (where ${awaited}) as awaited from ${tabRecords} where ${where} group by state`,
  );
  const rows = await database.rows<{ state: string; tabs: number; awaited: number }>(
    sql`select state, sum(count)::int as tabs, sum(awaited)::int as awaited from (${counts}) counts group by state`,
  );
  const some = rows.filter((row) => row.awaited > 0);
  return {
    counts: Object.fromEntries(rows.map((row) => [row.state, row.tabs])),
    awaitingReturn: some.length > 0 ? Object.fromEntries(some.map((row) => [row.state, row.awaited])) : undefined,
  };
}

const recentDeathMs = 3_600_000;

/**
 * Tabs in trouble now, leaders first, and then those that died lately, newest first. A tab that crashed counts though it
 * came back, or one that crashes at every load would hardly ever show. A hidden tab that vanishes is routine.
 */
export async function readAttention({ database, engine }: Source, scope: Scope, limit: number) {
  const since = Date.now() - recentDeathMs;
  const troubled = sql`not gone and state in ('hung', 'unresponsive', 'unreachable')`;
  const inRooms = inScope(sql`room`, scope);
  const rows = await database.rows<Stored & { crashes: number }>(sql`
    with deaths as (
      select room, tab_id, sum(crash)::int as crashes, min(age) as age from (
        select room, tab_id, 1 as crash, -1000 * extract(epoch from ended_at) as age from tabwatch.loads
          where fate = 'crashed' and ended_at > ${new Date(since).toISOString()}::text::timestamptz
        union all select room, tab_id, 0, rank from tabwatch.tab_records
          where state = 'vanished' and rank < ${-since} and ${tabJson.text("verdict.cause")} = 'while-hung'
      ) death where ${inRooms} group by room, tab_id)
    select ${wholeTab} as record, leader, coalesce(crashes, 0) as crashes from (
      select record, handlers, leader, crashes, (not leader)::int as tier, (${tabJson.json("verdict.sinceStamp")})::float8 as place
        from tabwatch.tab_records left join deaths using (room, tab_id) where ${troubled} and ${inRooms}
      union all select record, handlers, leader, crashes, 2, age
        from tabwatch.tab_records join deaths using (room, tab_id) where not (${troubled})
    ) listed order by tier, place limit ${limit}`);
  return views(engine, rows).map((tab, index) => ({ ...tab, recentCrashes: rows[index]?.crashes ?? 0 }));
}
