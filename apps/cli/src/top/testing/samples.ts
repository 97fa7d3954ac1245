import type { Message, Snapshot, Start, TabRow } from "../state/messages.ts";
import type { Query } from "../state/model.ts";

export const startedAt = Date.parse("2026-03-04T10:00:00Z");
const ago = (seconds: number) => new Date(startedAt - seconds * 1000).toISOString();

export const startAt = (columns: number, rows: number, fields: Partial<Start> = {}): Start => ({
  at: startedAt,
  type: "start",
  size: { columns, rows },
  layout: { screen: "trouble", events: "small" },
  host: "tabs.example.com",
  role: "operator",
  utcOffsetMinutes: 60,
  ...fields,
});

export const tabOf = (digit: string, fields: Partial<TabRow> = {}): TabRow => ({
  id: `${digit.repeat(8)}-0000-4000-8000-000000000000`,
  room: "shop",
  state: "present",
  cause: null,
  because: "Beating, ready, and its main thread answers.",
  since: ago(400),
  gone: false,
  leader: false,
  loads: 1,
  loadedAt: ago(400),
  visibility: "visible",
  user: "ann",
  url: "https://shop.example.com/checkout/address",
  build: "2.4.0",
  browser: "Chrome 140",
  labels: {},
  commands: [{ name: "ping" }, { name: "insert", description: "Adds text at the cursor" }],
  pendingCommands: 0,
  runningCommands: 0,
  unsaved: false,
  managed: false,
  closesAt: null,
  ending: null,
  ...fields,
});

export const hung = tabOf("a", {
  state: "hung",
  because: "The main thread has not answered for 9.0 s.",
  since: ago(6),
  user: "山田太郎",
  unsaved: true,
  labels: { 画面: "ロビー", note: "<b>=SUM(A1)\x1b[2J\x1b]0;title\x07\u202e\r\n</b>" },
});
export const crashed = tabOf("c", {
  room: "kiosk:lobby",
  state: "crashed",
  cause: "oom",
  gone: true,
  because: "It ran out of memory.",
});
export const leader = tabOf("b", { leader: true, user: "🦊 zoe\u0308" });

const counts = { present: 1204, hung: 1 };
const shop = { room: "shop", leader: leader.id, term: 3, counts, missingSince: null };
const kiosk = { room: "kiosk:lobby", leader: null, term: 1, counts: {}, missingSince: ago(300) };
const tally = {
  loads: 1300,
  hungLoads: 26,
  crashedConfirmed: 1,
  crashedProbable: 13,
  vanishedWhileHung: 0,
  vanishedOtherwise: 4,
  neverReady: 0,
};
const samples = [40, 80, 160, 320].map((megabytes) => ({ at: ago(5), heapBytes: megabytes * 1e6 }));

/** What a server would answer. `tabs` stands in for its lists of tabs. */
export function snapshotFor(
  query: Pick<Query, "screen"> & { tab?: string; room?: string },
  tabs = [hung, leader, crashed],
): Snapshot {
  switch (query.screen) {
    case "rooms":
      return { screen: "rooms", rooms: [shop, kiosk], next: null };
    case "tabs":
      return { screen: "tabs", room: query.room ? shop : null, tabs, counts, next: "more" };
    case "tab": {
      const tab = tabs.find(({ id }) => id === query.tab) ?? hung;
      const census = { at: ago(5), ageMs: 5000, heapBytes: 320e6, heapLimitBytes: 4e9, domNodes: 18_000 };
      const errors = [{ at: ago(20), message: "TypeError: cart is undefined" }];
      return { screen: "tab", tab: { ...tab, census, errors, holders: [] }, samples };
    }
    case "builds": {
      const browsers = [{ ...tally, browser: "Chrome 140" }];
      return { screen: "builds", builds: [{ ...tally, build: "2.4.0", firstAt: ago(90_000), browsers }], next: null };
    }
    case "loads": {
      const { room, id, build, browser, url, user } = hung;
      const load = { room, tab: id, load: id, at: ago(400), app: null, build, browser, url, user };
      const course = { hung: true, neverReady: false, fate: null, cause: null, endedAt: null };
      return { screen: "loads", loads: [{ ...load, ...course }], expired: 0, next: null };
    }
    case "crashes": {
      const { room, id, build, browser, url } = crashed;
      const crash = { room, tab: id, load: id, at: ago(400), cause: "oom", build, browser, url };
      return { screen: "crashes", crashes: [crash], next: null };
    }
    default: {
      const servers = [{ id: "web-1", role: "writer" as const, version: "1.0.0", startedAt: ago(900) }];
      const attention = tabs.filter(({ state }) => state !== "present");
      return { screen: "trouble", counts, missingRooms: [kiosk], attention, more: false, servers };
    }
  }
}

export const events: Extract<Message, { type: "events" }>["events"] = [
  {
    at: ago(8),
    room: "shop",
    tab: leader.id,
    kind: "app-event",
    title: "app event",
    state: null,
    detail: 'paid {"card":"4242"}',
  },
  { at: ago(6), room: "shop", tab: hung.id, kind: "tab-state", title: "", state: "hung", detail: hung.because },
];
