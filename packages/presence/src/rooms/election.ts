import {
  claimGapMs,
  dialogMs,
  fastBeatMs,
  freshMs,
  isHealthy,
  type Lead,
  reloadMs,
  returnMs,
  slowBeatMs,
} from "@tabwatch/protocol";
import type { Room, Tab } from "../state/model.ts";
import type { Denial } from "../state/requests.ts";
import type { World } from "../state/world.ts";
import { queuesUntil } from "../tabs/grace.ts";
import { isInDialog, isStuckInDialog } from "../verdicts/dialog.ts";
import { isTroubled } from "../verdicts/judge.ts";
import { policyOf } from "./policy.ts";

// Which tabs may lead a room, and when a leader should be replaced. The reconciler moves the lead.
// The rest of this folder is what else belongs to a room as a whole: its policy, its holders, its count of healthy
// tabs, and the lists of peers.

export const mayLead = ({ grant }: Pick<Tab, "grant">) => grant.can.includes("lead");

export const isEligible = (tab: Tab) =>
  isHealthy(tab.verdict.state) && !isInDialog(tab) && tab.socket !== null && mayLead(tab) && !tab.ending;

export const isFresh = ({ now }: World, { load, socket }: Tab) =>
  !socket?.helloIsOld && now - (load.heardAt ?? 0) <= freshMs && load.lagMs < fastBeatMs;

export const leaderOf = (room: Room) => (room.leader === null ? undefined : room.tabs.get(room.leader));

export function leadOf(tab: Tab): Lead & { beatMs: number } {
  const leader = tab.home.leader === tab.id;
  return { leader, term: tab.home.term, beatMs: leader || tab.load.visibility === "visible" ? fastBeatMs : slowBeatMs };
}

/** From when the leader counts as unfit, on the evidence so far. */
function unfitAt(world: World, { verdict, load, socket, troubledAt, recoversBy, commands }: Tab) {
  // It may be blocking on the work that it was given. It is looked at again as each command settles.
  if (verdict.state === "hung" && commands.values().some(({ startedIn }) => startedIn === load.id)) return Infinity;
  if (verdict.state === "hung") return Math.max(troubledAt, recoversBy);
  if (isTroubled(verdict.state)) return troubledAt;
  if (load.departure) return load.unprovenSuccessor ? world.after(load.departure.at, reloadMs) : Infinity;
  if (load.dialog && socket) return world.after(load.dialog.at, dialogMs);
  if (!load.ready) return world.after(load.arrivedAt, reloadMs);
  return socket ? Infinity : world.after(load.lost?.at ?? load.arrivedAt, returnMs);
}

/** A leader that is heard gets the time to open a socket once, however often the server is away. */
function graceEndsAt(world: World, { load: { awaited, lost, graceUntil } }: Tab) {
  return lost && !awaited ? Math.min(graceUntil, world.after(lost.at, returnMs)) : graceUntil;
}

/** When another tab should take over from the leader, on the evidence so far. */
export function failsOverAt(world: World, leader: Tab) {
  const at = world.after(unfitAt(world, leader), policyOf(leader.home).failoverMs ?? Infinity);
  return Math.max(at, graceEndsAt(world, leader), queuesUntil(world, leader));
}

/** The page asks for the lead. */
export function receiveClaim(world: World, tab: Tab, n: number) {
  const room = tab.home;
  const leader = leaderOf(room);
  const working = leader?.verdict.state === "busy" && !isStuckInDialog(leader);
  const blocked = world.paused || working || world.now - room.claimedAt < claimGapMs;
  if (leader === tab || blocked || !isEligible(tab))
    return world.tell(tab, { t: "claimed", n, granted: leader === tab });
  world.editRoom(room, "quiet").claimedAt = world.now;
  world.tasks.push({ kind: "lead", tab, claim: n });
}

/** An operator asks that this tab lead. */
export function requestLead(world: World, tab: Tab): Denial | null {
  if (tab.home.leader !== tab.id && !isEligible(tab)) {
    const needs = 'a leader must be present or busy, connected, in no dialog, and have "lead" in its token';
    return { code: "conflict", message: `Tab ${tab.id} is ${tab.verdict.state} and cannot lead: ${needs}.` };
  }
  world.tasks.push({ kind: "lead", tab });
  return null;
}

/** Updates this tab's place among its room's eligible tabs. */
export function placeCandidate(world: World, tab: Tab) {
  const key = isEligible(tab) ? tab.createdStamp : Infinity;
  if (key === tab.candidacy.key && tab.home.leader !== tab.id) return;
  tab.home.eligible.set(tab.candidacy, key);
  world.touchRoom(tab.home);
}
