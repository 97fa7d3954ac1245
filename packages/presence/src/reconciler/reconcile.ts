// The one place where evidence becomes verdicts and decisions. It costs what was touched or is due.

import { settleContenders } from "../tabs/admission.ts";
import { countTab, isResting } from "../tabs/capacity.ts";
import { dispatchRoom, dispatchTab } from "../commands/dispatch.ts";
import { Deadlines } from "../util/wakeup.ts";
import { elect, placeCandidate } from "../rooms/election.ts";
import { tendEnding } from "../ending/offers.ts";
import { expireHolders } from "../rooms/holders.ts";
import { countHealthy, watchExpected, watchExtras } from "../rooms/health.ts";
import { lapse } from "../tabs/timeouts.ts";
import type { Room, Tab } from "../state/model.ts";
import { notePeer, tellPeers } from "../rooms/peers.ts";
import { recordVerdict } from "./verdict.ts";
import { isActive, useRoom } from "../state/create.ts";
import { storeWait } from "../tabs/waits.ts";
import type { World } from "../state/world.ts";

export function reconcile(world: World) {
  while (world.touchedTabs.size > 0 || world.touchedRooms.size > 0 || world.touchedQueues.size > 0) {
    // A Set's iterator also visits what is added on the way.
    for (const tab of world.touchedTabs) {
      world.touchedTabs.delete(tab);
      reconcileTab(world, tab);
    }
    for (const room of world.touchedRooms) {
      world.touchedRooms.delete(room);
      reconcileRoom(world, room);
    }
    for (const tab of world.touchedQueues) {
      world.touchedQueues.delete(tab);
      if (!world.paused) dispatchTab(world, tab);
    }
  }
}

function reconcileTab(world: World, tab: Tab) {
  if (tab.home.tabs.get(tab.id) !== tab) return;
  if (isResting(world, tab)) {
    tab.dueAt = tab.restsUntil;
    return world.timers.set(tab.timer, tab.dueAt);
  }
  if (tab.unwritten) {
    world.store(tab);
    tab.unwritten = false;
  }
  const deadlines = new Deadlines(world.now);
  const untilSilent = new Deadlines(world.now);
  if (tab.contenders.length > 0) settleContenders(world, tab, deadlines);
  const wasGone = tab.verdict.gone;
  if (!world.paused) lapse(world, tab, deadlines, untilSilent);
  recordVerdict(world, tab);
  countTab(world, tab, deadlines);
  storeWait(world, tab, deadlines);
  placeCandidate(world, tab);
  countHealthy(world, tab);
  tendEnding(world, tab, deadlines);
  notePeer(world, tab);
  if (tab.commands.size > 0) world.touchedQueues.add(tab);
  // What lapses for a live tab, such as its token, was passed over while it was gone.
  if (wasGone && !tab.verdict.gone) world.touchedTabs.add(tab);

  if (tab.verdict.gone && tab.contenders.length > 0) {
    if (!wasGone) world.touchedTabs.add(tab);
  } else if (tab.verdict.gone && tab.commands.size === 0 && !world.paused && deadlines.passed(world.leavesAt(tab))) {
    tab.home.tabs.delete(tab.id);
    world.capacity.unseat(tab);
    world.touchedRooms.add(tab.home);
    deadlines.next = untilSilent.next = Infinity;
  }
  tab.dueAt = deadlines.next;
  world.timers.set(tab.timer, Math.min(tab.dueAt, untilSilent.next));
}

function reconcileRoom(world: World, room: Room) {
  const deadlines = new Deadlines(world.now);
  elect(world, room, deadlines);
  if (!world.paused) {
    if (room.unbound.size > 0) dispatchRoom(world, room);
    // A keeper must be able to see the command that waits.
    if (room.unbound.size > 0) useRoom(world, room.name);
    expireHolders(world, room, deadlines);
    watchExtras(world, room);
    watchExpected(world, room, deadlines);
    tellPeers(world, room, deadlines);
  }
  room.idleAt = room.tabs.size + room.commands.size > 0 || isActive(room) ? null : (room.idleAt ?? world.now);
  if (room.idleAt !== null && !world.paused && deadlines.passed(world.leavesAt(room, room.idleAt)))
    world.rooms.delete(room.name);
  world.timers.set(room.timer, deadlines.next);
}
