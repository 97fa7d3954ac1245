// What a room's policy makes of its tabs as a whole.
import { isHealthy } from "@tabwatch/protocol";
import type { Deadlines } from "../util/wakeup.ts";
import { isStuckInDialog } from "../verdicts/dialog.ts";
import { isEligible, leaderOf } from "./election.ts";
import type { Room, Tab } from "../state/model.ts";
import type { World } from "../state/world.ts";

export function countHealthy(world: World, tab: Tab) {
  const { healthy } = tab.home;
  if ((isHealthy(tab.verdict.state) && !isStuckInDialog(tab)) === healthy.has(tab)) return;
  if (!healthy.delete(tab)) healthy.add(tab);
  world.touchedRooms.add(tab.home);
}

/** Extra tabs yield only to a leader that is healthy and staying. */
export function watchExtras(world: World, room: Room) {
  const leader = room.policy.extras === "yield" ? leaderOf(room) : undefined;
  const staying = leader && isEligible(leader) && !leader.closing && leader.tenancy.demandUntil === null;
  if (room.yieldsTo === (staying ? leader : null)) return;
  room.yieldsTo = staying ? leader : null;
  for (const tab of room.tabs.values()) world.touchedTabs.add(tab);
}

/** A page that was loading as the server went away needs the time to find it again. */
const isOnItsWay = ({ verdict: { state, gone } }: Tab) =>
  !gone && (state === "loading" || state === "reloading" || state === "leaving");

export function watchExpected(world: World, room: Room, deadlines: Deadlines) {
  const { expect } = room.policy;
  const counts = { expected: expect?.tabs ?? 0, tabs: room.healthy.size };
  const shortAt = expect && counts.tabs < expect.tabs ? (room.shortAt ?? world.now) : null;
  if (shortAt !== room.shortAt) world.changes.rooms.add(room);
  room.shortAt = shortAt;

  if (!expect || room.shortAt === null) {
    if (room.missingStamp === null) return;
    world.journal("room-recovered", room.name, null, { ...counts, missingMs: world.stamp - room.missingStamp });
    room.missingStamp = null;
    world.totals.missingRooms--;
  } else {
    if (room.missingStamp !== null || !deadlines.passed(world.after(room.shortAt, expect.graceMs))) return;
    if (room.tabs.values().some((tab) => isOnItsWay(tab) && !deadlines.passed(tab.load.excusedUntil))) return;
    world.journal("room-missing", room.name, null, counts);
    room.missingStamp = world.stamp;
    world.totals.missingRooms++;
  }
  world.changes.rooms.add(room);
}
