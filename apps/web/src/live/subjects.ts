import { pages, type RoomView, type TabView } from "@tabwatch/api";
import { api } from "../server.ts";
import type { Subject } from "./use-live.ts";

export type RoomsSnapshot = { rooms: RoomView[]; more: boolean };
export type RoomSnapshot = { view: RoomView; tabs: TabView[]; gone: TabView[]; more: boolean };

async function firstPages<Page extends { next: string | null }>(
  count: number,
  getPage: (after?: string) => Promise<Page>,
) {
  const all: Page[] = [];
  for await (const page of pages(getPage)) if (all.push(page) === count) break;
  return { all, more: Boolean(all.at(-1)?.next) };
}

export const allRooms = (pageCount: number): Subject<RoomsSnapshot> => ({
  filter: {},
  async load(signal) {
    const { all, more } = await firstPages(pageCount, (after) => api.listRooms({ after }, { signal }));
    return { rooms: all.flatMap(({ rooms }) => rooms), more };
  },
});

export const oneRoom = (room: string, pageCount: number): Subject<RoomSnapshot> => ({
  filter: { room },
  async load(signal) {
    const [view, { all, more }] = await Promise.all([
      api.getRoom(room, { signal }),
      firstPages(pageCount, (after) => api.listRoomTabs(room, { after }, { signal })),
    ]);
    // A tab that changed between two pages is in both. The later page is right.
    const byId = new Map(all.flatMap(({ tabs, gone }) => [...tabs, ...gone]).map((tab) => [tab.id, tab]));
    const tabs = [...byId.values()];
    return { view, tabs: tabs.filter((tab) => !tab.gone), gone: tabs.filter((tab) => tab.gone), more };
  },
});
