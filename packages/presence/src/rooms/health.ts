// What a room's policy makes of its tabs as a whole.

import { isHealthy } from "@tabwatch/protocol";
import type { Room, Tab } from "../state/model.ts";
import type { World } from "../state/world.ts";
import type { Wakeup } from "../util/wakeup.ts";
import { isStuckInDialog } from "../verdicts/dialog.ts";
import { isEligible, leaderOf } from "./election.ts";

export function countHealthy(world: World, tab: Tab) {
  const { healthy } = tab.home;
  if ((isHealthy(tab.verdict.state) && !isStuckInDialog(tab)) === healthy.has(tab)) return;
  if (!healthy.delete(tab)) healthy.add(tab);
  world.touchRoom(tab.home);
}

/** Extra tabs yield only to a leader that is healthy and staying. */
export function watchExtras(world: World, room: Room) {
  const leader = room.policy.extras === "yield" ? leaderOf(room) : undefined;
  const staying = leader && isEligible(leader) && !leader.closing && leader.lifetime.demandUntil === null;
  if (room.yieldsTo === (staying ? leader : null)) return;
  world.editRoom(room, "quiet").yieldsTo = staying ? leader : null;
  for (const tab of room.tabs.values()) world.touch(tab);
}

/** A page that was loading as the server went away needs the time to find it again. */
const isOnItsWay = ({ verdict: { state, gone } }: Tab) =>
  !gone && (state === "loading" || state === "reloading" || state === "leaving");

export function watchExpected(world: World, room: Room, wakeup: Wakeup) {
  const { expect } = room.policy;
  const counts = { expected: expect?.tabs ?? 0, tabs: room.healthy.size };
  const shortAt = expect && counts.tabs < expect.tabs ? (room.shortAt ?? world.now) : null;
  if (shortAt !== room.shortAt) world.editRoom(room, "immediate").shortAt = shortAt;

  if (!expect || room.shortAt === null) {
    if (room.missingStamp === null) return;
    world.journal("room-recovered", room.name, null, { ...counts, missingMs: world.stamp - room.missingStamp });
    world.editRoom(room, "immediate").missingStamp = null;
    world.totals.missingRooms--;
  } else {
    if (room.missingStamp !== null || !wakeup.dueOrSchedule(world.after(room.shortAt, expect.graceMs))) return;
    if (room.tabs.values().some((tab) => isOnItsWay(tab) && !wakeup.dueOrSchedule(tab.load.graceUntil))) return;
    world.journal("room-missing", room.name, null, counts);
    // The grace delays the alarm, but the tabs have been lacking all through it.
    world.editRoom(room, "immediate").missingStamp = Math.round(room.shortAt + world.stampOffset);
    world.totals.missingRooms++;
  }
}
