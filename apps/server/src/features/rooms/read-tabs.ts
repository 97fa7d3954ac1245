// Tabs are read as they are committed, so that a list and its feed cursor agree.
import { iso, type TabRecord } from "@tabwatch/presence";
import {
  maxPageBytes,
  type Overview,
  type pageQuery,
  type RoomTabsPage,
  type TabCounts,
  type TabsPage,
} from "@tabwatch/protocol";
import { and, eq, type SQL, type SQLWrapper, sql } from "drizzle-orm";
import { z } from "zod";
import type { Database } from "../../db/database.ts";
import { inScope, type Scope } from "../../db/filters.ts";
import { journalHead } from "../../db/lease-row.ts";
import { page, positionOf } from "../../db/paging.ts";
import { tabJson, wholeTab } from "../../db/records.ts";
import { tabRecords } from "../../db/schema.ts";
import type { RoomSource, StoredTab } from "./live.ts";
import { type Filter, isAwaited, matching, type Part, type Source } from "./tab-conditions.ts";

const { room, tabId, gone, rank, leader } = tabRecords;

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

export const readTab = async ({ database, live }: RoomSource, name: string, id: string) =>
  (await live.views(await storedTab(database, name, id)))[0];

export async function readCensus({ database, live }: Source, name: string, id: string) {
  const [stored] = await storedTab(database, name, id);
  return stored && { samples: await live.census(stored.record) };
}

export async function readRoomTabs(
  { database, live }: Source,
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
        seq: sql<number>`head.seq::float8`,
        record: fitted,
        leader: tabs.leader,
        gone: tabs.gone,
        rank: tabs.rank,
        tabId: tabs.tabId,
      })
      .from(journalHead)
      .leftJoin(tabs, sql`true`)
      .orderBy(tabs.gone, tabs.rank, tabs.tabId);
  });
  const { rows, next } = fittingPage(
    found.flatMap((row) => (row.leader === null ? [] : { ...row, leader: row.leader })),
    limit,
    (row) => [row.gone, row.rank, row.tabId],
  );
  const all = await live.views(rows);
  const cursor = String(found[0]?.seq ?? 0);
  return { tabs: all.filter((tab) => !tab.gone), gone: all.filter((tab) => tab.gone), cursor, next };
}

export async function readTabs(
  { database, live }: Source,
  { after, limit, ...filter }: Filter & z.output<typeof pageQuery>,
): Promise<TabsPage> {
  const from = positionOf(z.tuple([z.string(), z.string(), z.int().min(0).max(1).default(0)]), after);
  const onward = (tier: number) =>
    from && (tier === from[2] ? sql`(room, tab_id) > (${from[0]}, ${from[1]})` : sql.raw(`${tier > from[2]}`));
  await live.requireServed(filter.room);
  const keys = await matching(
    { database, live },
    filter,
    ({ where, tier }) => sql`select ${tier}::int as tier, room, tab_id from ${tabRecords}
      where ${and(where, onward(tier))} order by room, tab_id limit ${limit + 1}`,
  );
  const order = sql`tier, room, tab_id`;
  type Row = { record: TabRecord | null; leader: boolean; tier: number; room: string; tab_id: string };
  const found = await database.rows<Row & { crashes: number }>(sql`
    select ${whileItFits(wholeTab, order)} as record, leader, ${order},
      (select count(*)::int from tabwatch.loads crash
        where crash.room = listed.room and crash.tab_id = listed.tab_id and ${crashedSince(recentSince())}) as crashes
    from (select * from (${keys}) keys order by ${order} limit ${limit + 1}) listed
    join ${tabRecords} using (room, tab_id) order by ${order}`);
  const { rows, next } = fittingPage(found, limit, (row) => [row.room, row.tab_id, row.tier]);
  const tabs = (await live.views(rows)).map((tab, index) => ({
    ...tab,
    recentCrashes: rows[index]?.crashes || undefined,
  }));
  return { tabs, next };
}

export async function countTabs({ database, live }: Source, filter: Filter): Promise<TabCounts> {
  const unheard = await isAwaited(live, filter);
  const count = ({ where, tier }: Part) => {
    const awaited = tier === 0 ? unheard : sql`false`;
    return sql`select state, count(*), count(*) filter (where ${awaited}) as awaited from ${tabRecords} where ${where} group by state`;
  };
  const counts = await matching({ database, live }, filter, count, unheard);
  const rows = await database.rows<{ state: string; tabs: number; awaited: number }>(
    sql`select state, sum(count)::int as tabs, sum(awaited)::int as awaited from (${counts}) counts group by state`,
  );
  const some = rows.filter((row) => row.awaited > 0);
  return {
    counts: Object.fromEntries(rows.map((row) => [row.state, row.tabs])),
    awaitingReturn: some.length > 0 ? Object.fromEntries(some.map((row) => [row.state, row.awaited])) : undefined,
  };
}

const recentMs = 3_600_000;
const inTrouble = sql`state in ('hung', 'unresponsive', 'unreachable')`;
const crashedSince = (stamp: number) => sql`fate = 'crashed' and ended_at > ${iso(stamp)}::text::timestamptz`;
/** `rank` is when such a tab's trouble began, negated. */
const givenUpSince = (stamp: number) => sql`gone and ${inTrouble} and rank <= ${-stamp}`;

/** The start of the last hour, by the minute, so that an overview stays the same while nothing happens. */
export const recentSince = () => Math.floor((Date.now() - recentMs) / 60_000) * 60_000;

/** Such tabs are no longer open, and without them a network that failed would soon look like calm. */
export async function countGivenUp({ database }: Source, scope: Scope, since: number): Promise<Overview["givenUp"]> {
  const rows = await database.rows<{ state: string; tabs: number }>(sql`
    select state, count(*)::int as tabs from ${tabRecords}
    where ${givenUpSince(since)} and ${inScope(room, scope)} group by state`);
  if (rows.length === 0) return undefined;
  return { since: iso(since), counts: Object.fromEntries(rows.map((row) => [row.state, row.tabs])) };
}

/**
 * Tabs in trouble now, leaders first, and then those that died lately, newest first. A tab that crashed counts though it
 * came back, or one that crashes at every load would hardly ever show. A hidden tab that vanishes is routine.
 * Those that were given up come last, since a laptop's lid may be all that it took.
 */
export async function readAttention({ database, live }: Source, scope: Scope, since: number, limit: number) {
  const troubled = sql`not gone and ${inTrouble}`;
  const inRooms = inScope(sql`room`, scope);
  const rows = await database.rows<StoredTab & { crashes: number }>(sql`
    with deaths as (
      select room, tab_id, sum(crash)::int as crashes, min(age) as age from (
        select room, tab_id, 1 as crash, -1000 * extract(epoch from ended_at) as age from tabwatch.loads
          where ${crashedSince(since)}
        union all select room, tab_id, 0, rank from tabwatch.tab_records
          where state = 'vanished' and rank < ${-since} and ${tabJson.text("verdict.cause")} = 'while-hung'
      ) death where ${inRooms} group by room, tab_id)
    select ${wholeTab} as record, leader, coalesce(crashes, 0) as crashes from (
      select record, handlers, leader, crashes, (not leader)::int as tier, (${tabJson.json("verdict.sinceStamp")})::float8 as place
        from tabwatch.tab_records left join deaths using (room, tab_id) where ${troubled} and ${inRooms}
      union all select record, handlers, leader, crashes, 2, age
        from tabwatch.tab_records join deaths using (room, tab_id) where not (${troubled})
      union all (select record, handlers, leader, null, 3, rank from tabwatch.tab_records
        where ${givenUpSince(since)} and ${inRooms} and (room, tab_id) not in (select room, tab_id from deaths)
        order by rank limit ${limit})
    ) listed order by tier, place limit ${limit}`);
  return (await live.views(rows)).map((tab, index) => ({ ...tab, recentCrashes: rows[index]?.crashes ?? 0 }));
}
