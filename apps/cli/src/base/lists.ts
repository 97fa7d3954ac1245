// Whole lists, and a tab by the start of its id.
import { type Client, pages, type RoomFilter, type RoomTabsPage } from "@tabwatch/api";
import { maxPageSize } from "@tabwatch/protocol/constants";
import { operands } from "../output/shell.ts";
import { Failure } from "./exit.ts";

export const allPages = <Page extends { next: string | null }>(
  getPage: (query: { after?: string; limit: number }) => Promise<Page>,
) => Array.fromAsync(pages((after) => getPage({ after, limit: maxPageSize })));

export const allRooms = async (api: Client, filter: RoomFilter) =>
  (await allPages((page) => api.listRooms({ ...page, ...filter }))).flatMap(({ rooms }) => rooms);

export async function allRoomTabs(api: Client, room: string): Promise<RoomTabsPage> {
  const found = await allPages((page) => api.listRoomTabs(room, page));
  const { cursor } = found[0] as RoomTabsPage;
  // A tab that goes between two pages is on both, and the later one knows better.
  const listed = found.flatMap(({ tabs, gone }) => [...tabs, ...gone]);
  const latest = new Map(listed.map((tab) => [tab.id, tab]));
  const all = listed.filter((tab) => latest.get(tab.id) === tab);
  return { tabs: all.filter(({ gone }) => !gone), gone: all.filter(({ gone }) => gone), cursor, next: null };
}

const idLength = 36;
const namedMatches = 5;

/** Gone tabs count too, so that a prefix never comes to mean another tab when its own goes. */
export async function findTabId(api: Client, room: string | undefined, typed: string) {
  const prefix = typed.trim().toLowerCase();
  if (!prefix) throw new Failure("The tab's id is empty.");
  if (prefix.length === idLength) return prefix;
  if (room === undefined) throw new Failure("Name the tab's room, or type its whole id.");
  const { tabs, gone } = await allRoomTabs(api, room);
  const [match, ...others] = [...tabs, ...gone].filter(({ id }) => id.startsWith(prefix));
  if (!match)
    throw new Failure(`Room ${room} has no tab whose id starts with ${prefix}. See: tabwatch tabs ${operands(room)}`);
  if (others.length === 0) return match.id;
  const named = [match, ...others].slice(0, namedMatches).map(({ id, state }) => `${id} (${state})`);
  throw new Failure(`${prefix} matches ${others.length + 1} tabs, so type more of the id: ${named.join(", ")}`);
}
