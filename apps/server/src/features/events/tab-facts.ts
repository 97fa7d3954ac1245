// Whose tab an event is about, and which load. It is looked up when read, so an event stores nothing more to erase.
import type { EventView } from "@tabwatch/protocol";
import { and, type SQL, sql } from "drizzle-orm";
import { sameBuild } from "../../db/builds.ts";
import { inScope, matchesTab, matchesUser, type Scope } from "../../db/filters.ts";
import { watchedOnly } from "../../db/indexed.ts";
import { commandJson, eventJson, tabJson } from "../../db/records.ts";

export type TabSearch = Scope & { tab?: string; user?: string; build?: string };

/** The fragments here are for a query whose row of the journal is called `events`. */
const ofItsTab = (value: SQL) => sql`(
  select ${value} from tabwatch.tab_records tab where (tab.room, tab.tab_id) = (events.room, events.tab_id))`;

/** The load that the event names, or that ran its command, or else the one that the tab had at that point of the journal. */
const itsLoad = sql`coalesce(
  events.${eventJson.text("load")},
  case when events.kind = 'command-settled' then (
    select ${commandJson.text("startedIn")} from tabwatch.command_records command
    where (command.room, command.id) = (events.room, events.${eventJson.text("id")})) end,
  (select later.${eventJson.text("from")} from tabwatch.events later
    where later.kind = 'tab-reloaded' and (later.room, later.tab_id) = (events.room, events.tab_id) and later.seq > events.seq
    order by later.seq limit 1),
  ${ofItsTab(tabJson.text("load.id"))})`;

/** A watched-only tab's old reloads are removed before its other events, and a later load must not stand in for theirs. */
const ofItsLoad = (value: SQL) => sql`(
  select ${value} from tabwatch.loads its
  where (its.room, its.tab_id, its.load) = (events.room, events.tab_id, (select ${itsLoad}))
    and (its.at <= events.at or not coalesce(${ofItsTab(watchedOnly)}, false)))`;

export const tabFacts = sql<Pick<EventView, "user" | "screen" | "url" | "build">>`
  '{"user": null, "screen": null, "url": null, "build": null}'::jsonb
  || coalesce(${ofItsTab(sql`jsonb_build_object('user', user_id, 'screen', ${tabJson.json("load.labels")} -> 'name')`)}, '{}')
  || coalesce(${ofItsLoad(sql`jsonb_build_object('url', url, 'build', nullif(tabwatch.trimmed(build), ''))`)}, '{}')`;

export const hasBuild = (build: string | undefined) => (build ? sameBuild(ofItsLoad(sql`build`), build) : undefined);

export const hasUser = (user: string | undefined) => matchesUser(ofItsTab(sql`user_id`), user);

/** The rooms and ids of the tabs that can have a matching event. */
export function tabsOf({ tab, user, build, ...scope }: TabSearch) {
  const named = and(inScope(sql`room`, scope), matchesTab(sql`tab_id`, tab));
  if (build && !user)
    return sql`select distinct room, tab_id from tabwatch.loads where ${named} and ${sameBuild(sql`build`, build)}`;
  return sql`select room, tab_id from tabwatch.tab_records where ${and(named, matchesUser(sql`user_id`, user))}`;
}
