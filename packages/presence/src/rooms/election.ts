import {
  claimGapMs,
  dialogMs,
  fastBeatMs,
  freshMs,
  isHealthy,
  type Lead,
  pingMs,
  reloadMs,
  returnMs,
  slowBeatMs,
} from "@tabwatch/protocol";
import type { Deadlines } from "../util/wakeup.ts";
import { isInDialog, isStuckInDialog } from "../verdicts/dialog.ts";
import type { Room, Tab } from "../state/model.ts";
import { policyOf } from "./policy.ts";
import { isTroubled } from "../verdicts/judge.ts";
import type { World } from "../state/world.ts";

export const mayLead = (tab: Tab) => tab.grant.can.includes("lead");

export const isEligible = (tab: Tab) =>
  isHealthy(tab.verdict.state) && !isInDialog(tab) && tab.socket !== null && mayLead(tab) && !tab.ending;

export const isFresh = ({ now }: World, { load }: Tab) =>
  now - (load.heardAt ?? 0) <= freshMs && load.lagMs < fastBeatMs;

export const leaderOf = (room: Room) => (room.leader === null ? undefined : room.tabs.get(room.leader));

export function leadOf(tab: Tab): Lead & { beatMs: number } {
  const leader = tab.home.leader === tab.id;
  return { leader, term: tab.home.term, beatMs: leader || tab.load.visibility === "visible" ? fastBeatMs : slowBeatMs };
}

export function moveLead(world: World, room: Room, next: Tab | undefined, reason: string) {
  const previous = leaderOf(room);
  const from = room.leader;
  const to = next?.id ?? null;
  if (from === to) return;
  room.leader = to;
  room.term += 1;
  world.changes.rooms.add(room);
  world.touchedRooms.add(room);
  world.journal("leader-changed", room.name, to ?? from, { from, to, term: room.term, reason });
  for (const tab of [previous, next]) {
    if (!tab) continue;
    world.changes.tabs.add(tab);
    if (tab.commands.size > 0) world.touchedQueues.add(tab);
    // One that is still to be welcomed learns it there.
    if (tab.socket?.beatMs) world.tell(tab, { t: "lead", ...leadOf(tab) });
  }
}

/** From when the leader counts as unfit, on the evidence so far. */
function unfitAt(world: World, { verdict, load, socket, troubledAt, recoversBy, commands }: Tab) {
  // It may be blocking on the work that it was given. It is looked at again as each command settles.
  if (verdict.state === "hung" && commands.values().some(({ startedIn }) => startedIn === load.id)) return Infinity;
  if (verdict.state === "hung") return Math.max(troubledAt, recoversBy);
  if (isTroubled(verdict.state)) return troubledAt;
  if (load.departure) return load.unprovenHeir ? world.after(load.departure.at, reloadMs) : Infinity;
  if (load.dialog && socket) return world.after(load.dialog.at, dialogMs);
  if (!load.ready) return world.after(load.arrivedAt, reloadMs);
  return socket ? Infinity : world.after(load.lost?.at ?? load.arrivedAt, returnMs);
}

/**
 * What stopped the leader (a cut network, a shared process that hangs) may have stopped its
 * successor too, which shows later if that one beats slowly. So only a tab that was just heard will do.
 */
function failOver(world: World, room: Room, leader: Tab, deadlines: Deadlines) {
  const reason = !isHealthy(leader.verdict.state) ? leader.verdict.state : leader.socket ? "dialog" : "no-socket";
  const oldest = room.eligible.first?.item();
  if (!oldest) return;
  // Tabs that were silent together come back together, so the leader gets a moment more.
  const settled = () => deadlines.passed(room.allSilentAt + fastBeatMs);
  if (isFresh(world, oldest)) return settled() && moveLead(world, room, oldest, reason);

  if (world.now - room.polledAt > freshMs) {
    room.polledAt = world.now;
    for (const slot of room.eligible.slots) world.reply(slot.item(), { t: "poke" });
  }
  if (!deadlines.passed(room.polledAt + pingMs)) return;
  const fresh = room.eligible.slots.filter((slot) => isFresh(world, slot.item()));
  if (fresh.length === 0) {
    room.allSilentAt = world.now;
    deadlines.passed(world.now + pingMs);
  } else if (settled()) {
    moveLead(world, room, fresh.reduce((a, b) => (b.key < a.key ? b : a)).item(), reason);
  }
}

/** A leader that is heard gets the time to open a socket once, however often the server is away. */
function excusedUntil(world: World, { load: { awaited, lost, excusedUntil } }: Tab) {
  return lost && !awaited ? Math.min(excusedUntil, world.after(lost.at, returnMs)) : excusedUntil;
}

export function elect(world: World, room: Room, deadlines: Deadlines) {
  if (world.paused) return;
  const leader = leaderOf(room);
  if (!leader || leader.verdict.gone || !mayLead(leader)) {
    const reason = !leader ? "vacant" : leader.verdict.gone ? leader.verdict.state : "not-allowed";
    return moveLead(world, room, room.eligible.first?.item(), reason);
  }
  const failsOverAt = world.after(unfitAt(world, leader), policyOf(room).failoverMs ?? Infinity);
  if (deadlines.passed(Math.max(failsOverAt, excusedUntil(world, leader)))) failOver(world, room, leader, deadlines);
}

export function claim(world: World, tab: Tab) {
  const room = tab.home;
  const leader = leaderOf(room);
  if (leader === tab) return true;
  const working = leader?.verdict.state === "busy" && !isStuckInDialog(leader);
  const blocked = world.paused || working || world.now - room.claimedAt < claimGapMs;
  if (blocked || !isEligible(tab)) return false;
  room.claimedAt = world.now;
  moveLead(world, room, tab, "claimed");
  return true;
}

/** Keeps the room's list of eligible tabs in step with this tab. */
export function placeCandidate(world: World, tab: Tab) {
  const key = isEligible(tab) ? tab.createdStamp : Infinity;
  if (key === tab.candidacy.key && tab.home.leader !== tab.id) return;
  tab.home.eligible.set(tab.candidacy, key);
  world.touchedRooms.add(tab.home);
}
