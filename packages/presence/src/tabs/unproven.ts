// A load that has shown a tab's secret and no token may be another user's, signed in to the same browser tab.
// Nothing of it is stored, and it revives nothing. It only keeps the tab `reloading` until its token is in.
import { type Goodbye, leavingMs, readyMs, reloadMs } from "@tabwatch/protocol";
import { goodbye } from "./evidence.ts";
import { hasTokenExpired } from "./tokens.ts";
import type { JoinRequest, Tab } from "../state/model.ts";
import { follows, storedEntry } from "./succession.ts";
import type { World } from "../state/world.ts";

export function awaitToken(world: World, tab: Tab, newcomer: JoinRequest) {
  const over = storedEntry(tab, newcomer)?.over;
  // A page can run before the one that it replaces has recorded its `pagehide`. One that saw that record comes first.
  const mayFollow = over || (follows(tab, newcomer) && !tab.load.unprovenHeir);
  if (!mayFollow || hasTokenExpired(world, tab.grant)) return;
  if (over) goodbye(world, tab, { t: "goodbye", cause: "goodbye" });
  if (tab.verdict.gone) return;
  tab.load.unprovenHeir = { load: newcomer.load, at: world.now };
  world.amend(tab);
}

/** The load has left, or is another user's. `nextMs` is how long yet another load has to arrive. */
export function stopAwaitingToken(world: World, tab: Tab, nextMs: number) {
  const { load } = tab;
  if (load.unprovenHeir === null) return;
  load.unprovenHeir = null;
  if (load.departure?.kind === "goodbye")
    load.departure.waitMs = Math.min(world.now + nextMs - load.departure.at, readyMs);
  world.amend(tab);
}

/** The load that follows has shown another user's token, so there is nothing more to wait for. */
export function noteOtherUser(world: World, tab: Tab, newcomer: JoinRequest) {
  const { departure, unprovenHeir } = tab.load;
  // By its storage, since a load that did not know its room waited under another id.
  if (!unprovenHeir || !(storedEntry(tab, newcomer)?.over || follows(tab, newcomer))) return;
  if (departure?.kind === "goodbye") departure.token = "other-user";
  stopAwaitingToken(world, tab, 0);
}

export const nextLoadMs = ({ reload }: Goodbye) => (reload ? reloadMs : leavingMs);
