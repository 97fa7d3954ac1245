// A load joins in three steps. `admit` finds where it belongs, `joins.ts` records that, and the reconciler then gives
// the verdict, the lead and the welcome.
//
// The rest of this folder records what a tab does after that: `evidence.ts` its beats and status, `signals.ts` its
// beacons, `socket-close.ts` the end of its socket, and `timeouts.ts` its silence. None of it gives a verdict.

import {
  closeBadFrame,
  closeOverLimit,
  closeReplaced,
  closeSuperseded,
  type LimitName,
  type Refusal,
} from "@tabwatch/protocol";
import { type Grant, isWatchedOnly } from "../state/grant.ts";
import type { PastLoad } from "../state/history.ts";
import type { Tab } from "../state/model.ts";
import { type Greeting, goodbyeKey, type JoinRequest } from "../state/requests.ts";
import type { World } from "../state/world.ts";
import { readmit, refusalOfNew } from "./capacity.ts";
import { revisePast } from "./revisions.ts";
import { endToken, hasTokenExpired } from "./tokens.ts";
import { noteOtherUser } from "./unproven.ts";

export const maxContenders = 16;

/** Where a load belongs. */
export type Admission =
  /** It starts a tab of its own. */
  | { as: "new-tab"; grant: Grant }
  /** It cannot have the id that it asks for, and gets the spare one. It may be a copy, or a past load, of `original`. */
  | { as: "spare-id"; greeting: Greeting; original: Tab | null; past: PastLoad | undefined }
  /** It is the tab's current load. */
  | { as: "current-load"; tab: Tab }
  /** It is the tab's next load or a copy, which only time can tell. */
  | { as: "contender"; tab: Tab }
  /** It may be the tab's next load, but has shown no token. */
  | { as: "unproven"; tab: Tab };

/** A load that came by signal alone hears of its refusal when it says hello. */
function refuse(world: World, { greeting }: JoinRequest, code: number, reason: string, limit?: LimitName) {
  if (greeting) world.refuse(greeting.socket, code, reason, limit);
  return null;
}

const refuseOverLimit = (world: World, request: JoinRequest, { message, limit }: Refusal) =>
  refuse(world, request, closeOverLimit, message, limit);

/** Null if the load is refused or ignored. It also notes what the request proves about the tab's earlier loads. */
export function admit(world: World, request: JoinRequest): Admission | null {
  const { room, grant, greeting } = request;
  if (world.erasures.size > 0 && world.isBeingErased({ room, user: grant?.user, tabs: [request.tab] }))
    return refuse(world, request, closeOverLimit, "an erasure is under way");

  const tab = world.tabOf(request, greeting?.spareId);
  if (!tab) {
    if (!grant) return null;
    const refusal = refusalOfNew(world, room, grant);
    return refusal ? refuseOverLimit(world, request, refusal) : { as: "new-tab", grant };
  }
  if (tab.secretHash !== request.secretHash) return admitUnderSpareId(world, request, null);
  if (grant && grant.user !== tab.grant.user) {
    // The page lives on as another user's tab, so this one is over, unless its own socket says otherwise.
    if (greeting && !tab.socket && tab.load.id === request.load)
      endToken(world, tab, closeReplaced, "another user signed in", "other-user");
    noteOtherUser(world, tab, request);
    return admitUnderSpareId(world, request, null);
  }
  const refusal = isWatchedOnly(grant ?? tab.grant) ? readmit(world, tab) : null;
  if (refusal) return refuseOverLimit(world, request, refusal);
  if (tab.load.id === request.load) return { as: "current-load", tab };

  const past = tab.past.find((load) => load.id === request.load);
  if (past) return admitPastLoad(world, request, tab, past);
  if (grant) return admitContender(world, request, tab);
  return world.earlyGoodbyes.has(goodbyeKey(request)) ? null : { as: "unproven", tab };
}

function admitPastLoad(world: World, request: JoinRequest, tab: Tab, past: PastLoad) {
  if (!request.greeting) return null;
  if (past.over) return refuse(world, request, closeSuperseded, "this load is over");
  revisePast(
    world,
    tab,
    past,
    null,
    "The load came back after another had taken its place, and is now a tab of its own.",
  );
  return admitUnderSpareId(world, request, tab, past);
}

function admitContender(world: World, request: JoinRequest, tab: Tab): Admission | null {
  const known = tab.contenders.some(({ load }) => load === request.load);
  // Once the tab's token has ended, only a hello can show that this load has a good one.
  if (!request.greeting && (known || hasTokenExpired(world, tab.grant))) return null;
  if (!known && tab.contenders.length >= maxContenders) return admitUnderSpareId(world, request, tab);
  return { as: "contender", tab };
}

/** A load learns its spare id from its welcome, so this needs a hello. */
export function admitUnderSpareId(
  world: World,
  request: JoinRequest,
  original: Tab | null,
  past?: PastLoad,
): Admission | null {
  const { greeting } = request;
  if (!greeting) return null;
  const existing = world.tab(request.room, greeting.spareId);
  if (existing) {
    const same = existing.secretHash === request.secretHash && existing.grant.user === greeting.grant.user;
    if (same && existing.load.id === request.load) return { as: "current-load", tab: existing };
    return refuse(world, request, same ? closeSuperseded : closeBadFrame, "this load belongs to another tab");
  }
  // A past load does not count as a new tab, unless its token is public and anyone could have made it up.
  const known = past && !isWatchedOnly(greeting.grant);
  const refusal = known ? null : refusalOfNew(world, request.room, greeting.grant);
  return refusal ? refuseOverLimit(world, request, refusal) : { as: "spare-id", greeting, original, past };
}
