// What the screens watch. Each is one page of the server's answer, so it costs the same with any number of tabs.
import { ApiError, type Client, type EventFilter, type RoomsQuery, type TabsQuery } from "@tabwatch/api";
import { coveringGone } from "./tab-lists.ts";

/** For `watch`. */
export type LiveQuery<Snapshot> = { load: (signal: AbortSignal) => Promise<Snapshot>; filter: EventFilter };

/** An outage shorter than this may be only a restart. After it, a screen marks its data as stale. */
export const quietOutageMs = 2500;

export const watchedOverview = (api: Client) => ({
  filter: {},
  load: (signal: AbortSignal) => api.getOverview({}, { signal }),
});

export const watchedRooms = (api: Client, query: RoomsQuery) => ({
  filter: { prefix: query.prefix },
  load: (signal: AbortSignal) => api.listRooms(query, { signal }),
});

/** `counts` is of all that match, on every page. */
export const watchedTabs = (api: Client, { after, limit, ...filter }: TabsQuery) => ({
  filter: { prefix: filter.prefix, room: filter.room },
  async load(signal: AbortSignal) {
    const [page, counts] = await Promise.all([
      api.listTabs({ ...coveringGone(filter), after, limit }, { signal }),
      api.countTabs(coveringGone(filter), { signal }),
    ]);
    return { ...page, ...counts };
  },
});

/** With no filter, open tabs oldest first and then gone ones. */
export const watchedRoom = (api: Client, room: string, { after, limit, ...filter }: TabsQuery = {}) => ({
  filter: { room },
  async load(signal: AbortSignal) {
    const page = Object.values(filter).some((value) => value || value === false)
      ? api.listTabs({ ...coveringGone(filter), room, after, limit }, { signal })
      : api
          .listRoomTabs(room, { after, limit }, { signal })
          .then(({ tabs, gone, next }) => ({ tabs: [...tabs, ...gone], next }));
    const [view, tabs] = await Promise.all([api.getRoom(room, { signal }), page]);
    return { room: view, ...tabs };
  },
});

const loadsPerPage = 10;

function nullIfMissing(error: unknown) {
  if (error instanceof ApiError && error.status === 404) return null;
  throw error;
}

/** `past` is the load that `load` names, unless that is the current one. It is null if it is not kept. */
export const watchedTab = (
  api: Client,
  room: string,
  id: string,
  { load, after }: { load?: string; after?: string } = {},
) => ({
  filter: { room, tab: id },
  async load(signal: AbortSignal) {
    const [tab, { samples }, loads, named] = await Promise.all([
      api.getTab(room, id, { signal }),
      api.getCensus(room, id, { signal }),
      api.listTabLoads(room, id, { after, limit: loadsPerPage }, { signal }),
      load ? api.getTabLoad(room, id, load, { signal }).catch(nullIfMissing) : undefined,
    ]);
    // A reload may have come between the reads.
    const past = named?.id === tab.load ? undefined : named;
    return { tab, samples: samples.filter(({ at }) => at >= tab.loadedAt), loads, past };
  },
});
