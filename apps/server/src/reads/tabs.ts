// Tabs are read as they are committed, so that a list and its feed cursor agree.
import type { TabRecord } from "@tabwatch/presence";
import type { pageQuery, RoomTabsPage, TabsPage, tabsQuery } from "@tabwatch/protocol";
import { and, eq, not, sql } from "drizzle-orm";
import { z } from "zod";
import type { Database } from "../db/database.ts";
import { journalHeads, tabRecords } from "../db/schema.ts";
import type { Engine } from "../writer/engine.ts";
import { leaseName } from "../writer/lease.ts";
import { coveredBy, page, positionOf } from "./filters.ts";

type Source = { database: Database; engine: Engine };
type Stored = { record: TabRecord; leader: boolean };

const { room, tabId, gone, rank, record, leader } = tabRecords;

const views = (engine: Engine, rows: Stored[]) =>
  engine.step((presence, now) => rows.map((row) => presence.view(row.record, row.leader, now)));

export async function readTab({ database, engine }: Source, name: string, id: string) {
  const rows = await database.run((db) =>
    db
      .select({ record, leader })
      .from(tabRecords)
      .where(and(eq(room, name), eq(tabId, id))),
  );
  return views(engine, rows)[0];
}

export async function readRoomTabs(
  { database, engine }: Source,
  name: string,
  { after, limit }: z.output<typeof pageQuery>,
): Promise<RoomTabsPage> {
  const from = positionOf(z.tuple([z.boolean(), z.number(), z.string()]), after);
  const found = await database.run((db) => {
    const tabs = db
      .select({ record, leader, gone, rank, tabId })
      .from(tabRecords)
      .where(and(eq(room, name), from && sql`(${gone}, ${rank}, ${tabId}) > (${from[0]}, ${from[1]}, ${from[2]})`))
      .orderBy(gone, rank, tabId)
      .limit(limit + 1)
      .as("tab");
    return db
      .select()
      .from(journalHeads)
      .leftJoin(tabs, sql`true`)
      .where(eq(journalHeads.name, leaseName))
      .orderBy(tabs.gone, tabs.rank, tabs.tabId);
  });
  const { rows, next } = page(
    found.flatMap(({ tab }) => tab ?? []),
    limit,
    (row) => [row.gone, row.rank, row.tabId],
  );
  const all = views(engine, rows);
  const cursor = String(found[0]?.journal_heads.seq ?? 0);
  return { tabs: all.filter((tab) => !tab.gone), gone: all.filter((tab) => tab.gone), cursor, next };
}

/** `name`, `name=value` or `name:value`. A name may itself hold a colon. */
function hasLabel(filter: string) {
  const labels = sql`(${record} #> '{load,labels}')`;
  const [, name, value] = (filter.includes("=") ? /^(.*?)=(.*)$/s : /^(.*?):(.*)$/s).exec(filter) ?? [];
  const named = sql`${labels} ? ${filter}`;
  return name === undefined ? named : sql`(${named} or ${labels} ->> ${name.trim()}::text = ${value?.trim()})`;
}

/** Gone tabs are listed only for a filter on their state. */
export async function readTabs(
  { database, engine }: Source,
  within: string | null,
  { prefix, user, label, state, build, after, limit }: z.output<typeof tabsQuery>,
): Promise<TabsPage> {
  const from = positionOf(z.tuple([z.string(), z.string()]), after);
  const where = and(
    coveredBy(room, within),
    coveredBy(room, prefix),
    state ? eq(tabRecords.state, state) : not(gone),
    user ? eq(tabRecords.userId, user) : undefined,
    build ? sql`${record} #>> '{load,build}' = ${build}` : undefined,
    label ? hasLabel(label) : undefined,
    from && sql`(${room}, ${tabId}) > (${from[0]}, ${from[1]})`,
  );
  const found = await database.run((db) =>
    db
      .select({ record, leader })
      .from(tabRecords)
      .where(where)
      .orderBy(room, tabId)
      .limit(limit + 1),
  );
  const { rows, next } = page(found, limit, (row) => [row.record.room, row.record.id]);
  return { tabs: views(engine, rows), next };
}
