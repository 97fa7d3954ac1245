// A load that has shown a tab's secret and no token may be another user's, signed in to the same browser tab.
// Nothing of it is stored, and it revives nothing. It only leaves the tab `reloading` until its token is in.
import { type Goodbye, leavingMs, readyMs, reloadMs } from "@tabwatch/protocol";
import type { Tab } from "../state/model.ts";
import type { JoinRequest } from "../state/requests.ts";
import type { World } from "../state/world.ts";
import { goodbye } from "./evidence.ts";
import { follows, storedEntry } from "./succession.ts";
import { hasTokenExpired } from "./tokens.ts";

export function awaitToken(world: World, tab: Tab, request: JoinRequest) {
  const over = storedEntry(tab, request)?.over;
  // A page can run before the one that it replaces has recorded its `pagehide`. One that saw that record comes first.
  const mayFollow = over || (follows(tab, request) && !tab.load.unprovenSuccessor);
  if (!mayFollow || hasTokenExpired(world, tab.grant)) return;
  if (over) goodbye(world, tab, { t: "goodbye", cause: "goodbye" });
  if (tab.verdict.gone) return;
  world.editLoad(tab).unprovenSuccessor = { load: request.load, at: world.now };
}

/** The load has left, or is another user's. `nextMs` is how long yet another load has to arrive. */
export function stopAwaitingToken(world: World, tab: Tab, nextMs: number) {
  if (tab.load.unprovenSuccessor === null) return;
  const load = world.editLoad(tab);
  load.unprovenSuccessor = null;
  if (load.departure?.kind === "goodbye")
    load.departure = { ...load.departure, waitMs: Math.min(world.now + nextMs - load.departure.at, readyMs) };
}

/** The load that follows has shown another user's token, so there is nothing more to wait for. */
export function noteOtherUser(world: World, tab: Tab, request: JoinRequest) {
  const { departure, unprovenSuccessor } = tab.load;
  // By its storage, since a load that did not know its room waited under another id.
  if (!unprovenSuccessor || !(storedEntry(tab, request)?.over || follows(tab, request))) return;
  if (departure?.kind === "goodbye") world.editLoad(tab).departure = { ...departure, token: "other-user" };
  stopAwaitingToken(world, tab, 0);
}

export const nextLoadMs = ({ reload }: Goodbye) => (reload ? reloadMs : leavingMs);
