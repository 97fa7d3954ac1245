// Whether a room is missing.
// `lapses.ts` counts the tabs and knows the cause, and `hours.ts` knows when the room is open.

import { fastBeatMs, type RoomMissingData, type RoomRecoveredData, relapseMs, returnMs } from "@tabwatch/protocol";
import { isMonitored } from "../state/create.ts";
import type { Room, Tab } from "../state/model.ts";
import type { World } from "../state/world.ts";
import { excusedUntil } from "../tabs/grace.ts";
import { iso } from "../util/stamps.ts";
import type { Wakeup } from "../util/wakeup.ts";
import { awaitsReturn } from "../verdicts/awaiting.ts";
import { periodOf } from "./hours.ts";
import { causeOf, changeHealth, dropReplaced, shortfallOf } from "./lapses.ts";

export function watchExpected(world: World, room: Room, wakeup: Wakeup) {
  dropReplaced(world, room);
  if (shortfallOf(room) <= 0) endProbation(world, room);
  const { health } = room;
  if (
    isMonitored(room) ||
    health.down ||
    health.alarm ||
    health.earlier ||
    health.outsideHours ||
    room.shortAt !== null
  ) {
    followShortage(world, room);
    watchAlarm(world, room, wakeup);
  }
}

function endProbation(world: World, room: Room) {
  if (room.health.blankStamp === null) return;
  changeHealth(world, room, { blankStamp: null });
  for (const tab of room.tabs.values()) world.touch(tab);
}

function followShortage(world: World, room: Room) {
  const { expect } = room.policy;
  const { fault, earlier, alarm } = room.health;
  const shortAt = expect && shortfallOf(room) > 0 ? (room.shortAt ?? world.now) : null;
  const ended = shortAt === null && room.shortAt !== null && fault && { ...fault, shortAt: room.shortAt };
  changeHealth(world, room, {
    fault: shortAt === null ? null : fault,
    earlier: !expect ? null : ended ? { ...ended, wellAt: world.now } : earlier,
    alarm: alarm && { ...alarm, wellStamp: shortAt === null ? (alarm.wellStamp ?? world.stamp) : null },
  });
  if (shortAt !== room.shortAt) world.editRoom(room, "immediate").shortAt = shortAt;
}

/** The relapse that the room has not yet outlived. A screen that has gone blank since may be its next fault. */
function relapseOf(world: World, room: Room, wakeup: Wakeup) {
  const { earlier } = room.health;
  if (!earlier || earlier.wellMs === null) return null;
  const steadyAt = world.after(earlier.wellAt, relapseMs);
  const isInDoubt = ({ load: { screen } }: Tab) => screen && screen.state !== "showing" && screen.at <= steadyAt;
  const isSteady = wakeup.dueOrSchedule(steadyAt) && !room.healthy.values().some(isInDoubt);
  return isSteady ? null : { ...earlier, wellMs: earlier.wellMs };
}

function watchAlarm(world: World, room: Room, wakeup: Wakeup) {
  const { expect } = room.policy;
  const { open, until } = periodOf(world, expect?.hours);
  wakeup.schedule(until - world.stampOffset);
  const relapse = relapseOf(world, room, wakeup);
  const cause = isMonitored(room) && shortfallOf(room) > 0 ? causeOf(room) : null;
  const { alarm, fault } = room.health;
  // Between the faults of a relapse, a tab that passes through a reload is not the cause.
  const known = relapse && !fault ? relapse.down : cause;
  const isRepeated = relapse || (fault && fault.wellMs !== null);
  const down = known && isRepeated ? { ...known, because: `${known.because} It keeps failing.` } : known;

  // The server may have been away from closing time to opening time.
  if (!open || world.stamp >= (alarm?.closesStamp ?? Infinity)) setMissing(world, room, null);
  const isWell = room.shortAt === null && !relapse;
  const isHeard = open && alarm && isWell && hasHeardTabs(room, wakeup);
  const shortAt = open && room.missingStamp === null ? overdueSince(world, room, relapse, wakeup) : null;
  const closesStamp = until === Infinity ? null : until;
  // A room that is missing keeps its cause until it has recovered.
  const isMissing = room.missingStamp !== null && !isHeard;
  changeHealth(world, room, { down: down ?? (isMissing ? room.health.down : null), outsideHours: !open });

  if (isHeard) {
    const missingMs = (alarm.wellStamp ?? world.stamp) - alarm.sinceStamp;
    const data: RoomRecoveredData = { expected: expect?.tabs ?? 0, tabs: room.healthy.size, missingMs };
    world.journal("room-recovered", room.name, null, room.mutedStamp !== null ? { ...data, muted: true } : data);
    changeHealth(world, room, { alarm: null });
    setMissing(world, room, null);
  } else if (shortAt !== null) {
    // The grace delays the alarm, but the tabs have been lacking all through it.
    const sinceStamp = Math.round(shortAt + world.stampOffset);
    changeHealth(world, room, { alarm: { sinceStamp, closesStamp, wellStamp: null } });
    setMissing(world, room, sinceStamp);
    world.journal("room-missing", room.name, null, missingData(room, sinceStamp));
  } else if (alarm && room.missingStamp !== null) {
    changeHealth(world, room, { alarm: { ...alarm, closesStamp } });
  }
}

function setMissing(world: World, room: Room, stamp: number | null) {
  if (stamp === room.missingStamp) return;
  world.totals.missingRooms += stamp === null ? -1 : 1;
  world.editRoom(room, "immediate").missingStamp = stamp;
}

/** A tab that awaits its return prevents an alarm, but is no ground for an all-clear. */
function hasHeardTabs(room: Room, wakeup: Wakeup) {
  const heard = [...room.healthy].filter((tab) => !awaitsReturn(tab, tab)).length;
  if (heard >= (room.policy.expect?.tabs ?? 0)) return true;
  wakeup.schedule(wakeup.now + fastBeatMs);
  return false;
}

/** A page that was loading as the server went away, or that has not been heard since, needs the time to find it again. */
const isOnItsWay = ({ verdict: { state, gone }, load }: Tab) =>
  !gone && (load.awaited || state === "loading" || state === "reloading" || state === "leaving");

/** When the shortage began, if it has outlasted its grace. */
function overdueSince(world: World, room: Room, relapse: ReturnType<typeof relapseOf>, wakeup: Wakeup) {
  const { expect } = room.policy;
  if (!expect) return null;
  // A room that has now been well for longer than between its faults may have been mended.
  const stillFails = relapse && world.now - relapse.wellAt <= relapse.wellMs;
  const shortAt = stillFails ? relapse.shortAt : room.shortAt;
  if (shortAt === null) return null;
  const dueAt = world.after(shortAt, expect.graceMs);
  if (!wakeup.dueOrSchedule(dueAt)) return null;
  // It was closed when the server went away, and a screen that was switched on meanwhile could not connect.
  if (expect.hours && dueAt < world.resumedAt && !wakeup.dueOrSchedule(world.resumedAt + returnMs)) return null;
  return room.tabs.values().some((tab) => isOnItsWay(tab) && !wakeup.dueOrSchedule(excusedUntil(world, tab)))
    ? null
    : shortAt;
}

export function missingData(room: Room, sinceStamp: number): RoomMissingData {
  const { down, alarm } = room.health;
  const expected = room.policy.expect?.tabs ?? 1;
  return {
    expected,
    // A tab that keeps failing is not healthy between its faults.
    tabs: Math.min(room.healthy.size, expected - 1),
    ...(down ?? causeOf(room)),
    since: iso(sinceStamp),
    ...(alarm?.closesStamp && { closesAt: iso(alarm.closesStamp) }),
    muted: room.mutedStamp !== null,
  };
}
