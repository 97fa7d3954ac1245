// Stores the times from which a tab's deadlines count, so that the next writer goes on with them.
import type { Deadlines } from "../util/wakeup.ts";
import { unheardSince } from "./grace.ts";
import type { Tab, TabRecord } from "../state/model.ts";
import type { World } from "../state/world.ts";

/** Since when a tab has had no socket, and since when the server has waited to hear of it. */
export type Wait = { lostAt: number | null; unheardAt: number | null };

/** In wall time. Null is for what has not come yet. */
export type TabTimes = Wait & Record<"since" | "heldUntil" | "viewedUntil" | "closingAt" | "troubledAt", number | null>;

export const noWait: Wait = { lostAt: null, unheardAt: null };

/** Most tabs are back sooner, and so cost no write. */
const storeWaitAfterMs = 2000;
/** Writing a whole crowd down would hold up its return. A tab that is left out only gets its time again. */
const waitsPerSecond = 50;
const waitBurst = 200;

function mayStoreWait(world: World) {
  const gapMs = 1000 / waitsPerSecond;
  const at = Math.max(world.waitStoredAt, world.now - waitBurst * gapMs) + gapMs;
  if (at <= world.now) world.waitStoredAt = at;
  return at <= world.now;
}

export const waitOf = (tab: Tab): Wait =>
  tab.socket || tab.verdict.gone ? noWait : { lostAt: tab.load.lost?.at ?? null, unheardAt: unheardSince(tab) };

/** A wait that has ended is written at once, or the next writer would count on from it. */
export function storeWait(world: World, tab: Tab, deadlines: Deadlines) {
  const wait = waitOf(tab);
  for (const key of ["lostAt", "unheardAt"] as const) {
    const [stored, at] = [tab.storedWait[key], wait[key]];
    if (stored === at) continue;
    const ended = at === null || stored !== null;
    const due = ended || ((world.paused || deadlines.passed(at + storeWaitAfterMs)) && mayStoreWait(world));
    if (due) return void world.changes.tabs.add(tab);
  }
}

export function timesOf(world: World, tab: Tab): TabTimes {
  const stamp = (at: number | null) => (at === null || at === Infinity ? null : Math.ceil(at + world.stampOffset));
  const { since, heldUntil, viewedUntil, closingAt } = tab.tenancy;
  const { lostAt, unheardAt } = waitOf(tab);
  return {
    since: stamp(since),
    heldUntil: stamp(heldUntil),
    viewedUntil: stamp(viewedUntil),
    closingAt: stamp(closingAt),
    troubledAt: stamp(tab.troubledAt),
    lostAt: stamp(lostAt),
    unheardAt: stamp(unheardAt),
  };
}

/** Without stored times, they all start now. */
export function restoreTimes(world: World, tab: Tab, { times }: TabRecord) {
  if (!times) return;
  const at = (stamp: number | null) => (stamp === null ? null : world.timeOf(stamp));
  const { tenancy } = tab;
  for (const key of ["since", "heldUntil", "viewedUntil", "closingAt"] as const)
    tenancy[key] = at(times[key]) ?? Infinity;
  tab.troubledAt = at(times.troubledAt) ?? world.now;
  tab.unheardAt = at(times.unheardAt);
  tab.storedWait = { lostAt: at(times.lostAt), unheardAt: tab.unheardAt };
}
