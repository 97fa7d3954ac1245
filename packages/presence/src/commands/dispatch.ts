// Moves unsettled commands on. A command is offered, accepted by the main thread, committed as started,
// and only then told to go. So one that ends before that has not run and never will, whatever any clock says.
//
// `orders.ts` takes callers' requests and `replies.ts` the page's answers. `obstacles.ts` says why a command cannot
// start, and `ledger.ts` adds, binds and settles commands. The reconciler calls the two dispatch functions here.

import { beatSlackMs, returnMs } from "@tabwatch/protocol";
import { leaderOf } from "../rooms/election.ts";
import type { Command, Room, Tab } from "../state/model.ts";
import type { World } from "../state/world.ts";
import { Wakeup } from "../util/wakeup.ts";
import { bind, settle } from "./ledger.ts";
import {
  expired,
  isBuiltIn,
  leaderlessObstacle,
  type Obstacle,
  obstacleIn,
  standsIn,
  wouldBeLeaders,
} from "./obstacles.ts";

export const offerOf = ({ id, order, bound }: Command) => ({ id, name: order.name, place: bound?.place ?? null });

const countsFrom = ({ deadlineAt, order }: Command) => deadlineAt - order.timeoutMs;

/** A result may be waiting behind a restart, so a tab that lost its socket gets the time to return with it. */
function runsUntil(world: World, { socket }: Tab, command: Command) {
  const due = world.after(countsFrom(command), command.order.timeoutMs);
  const backAt = world.absences.lastEndBefore(due);
  if (backAt <= countsFrom(command)) return due;
  const stayed = socket && socket.openedAt <= countsFrom(command);
  return Math.max(due, world.after(backAt, stayed ? beatSlackMs : returnMs));
}

export function settleUnknown(world: World, command: Command, reason: string, why: string) {
  const because = `It started in tab ${command.bound?.tab}, and then ${why}. It may have taken effect, and is never run again.`;
  settle(world, command, { outcome: "unknown", reason, because });
}

/** Settles a command that has not started if it never will. Otherwise says whether it is free to start. */
export function settleOrClear(world: World, command: Command, obstacle: Obstacle | null, wakeup: Wakeup) {
  if (typeof obstacle === "string") command.waitsFor = obstacle;
  if (obstacle && typeof obstacle !== "string") settle(world, command, obstacle);
  // Time away counts here, since the caller wants no start after its timeout.
  else if (wakeup.dueOrSchedule(command.deadlineAt)) settle(world, command, expired(command));
  else world.timers.set(command.timer, wakeup.at);
  return !obstacle && !command.settlement;
}

function follow(world: World, tab: Tab, command: Command) {
  const wakeup = new Wakeup(world.now);
  if (tab.load.id !== command.startedIn) settleUnknown(world, command, "load-ended", "its page was replaced");
  else if (tab.verdict.gone) settleUnknown(world, command, "load-ended", `the tab was found ${tab.verdict.state}`);
  else if (wakeup.dueOrSchedule(runsUntil(world, tab, command)))
    settleUnknown(world, command, "expired", "its deadline passed");
  else world.timers.set(command.timer, wakeup.at);
}

export function dispatchTab(world: World, tab: Tab) {
  let behind = false;
  for (const command of tab.commands) {
    if (command.startedIn) {
      follow(world, tab, command);
      continue;
    }
    const wakeup = new Wakeup(world.now);
    // Built-ins pass the queue, which may be waiting for a page that is not ready.
    const queued = behind && !isBuiltIn(command) ? `It is behind another command for tab ${tab.id}.` : null;
    if (!settleOrClear(world, command, obstacleIn(tab, command, wakeup) ?? queued, wakeup)) {
      command.offeredOn = null;
      behind ||= !command.settlement;
    } else if (tab.socket && command.offeredOn !== tab.socket.id) {
      command.offeredOn = tab.socket.id;
      command.waitsFor = `The main thread of tab ${tab.id} has not taken it up.`;
      world.reply(tab, { t: "offer", ...offerOf(command) });
    }
  }
}

export function dispatchRoom(world: World, room: Room) {
  const leader = leaderOf(room);
  if (room.unbound.size === 0) return;
  if (leader) {
    for (const command of room.unbound) bind(world, command, leader);
    // They go ahead of those that were sent to this tab by name while they waited.
    world.edit(leader, "quiet").commands = new Set(
      [...leader.commands].sort((a, b) => a.acceptedStamp - b.acceptedStamp),
    );
    return;
  }
  const candidates = wouldBeLeaders(room);
  const only = candidates.length === 1 ? candidates[0] : undefined;
  const obstacle = leaderlessObstacle(room, candidates);
  for (const command of room.unbound) {
    if (only && standsIn(only, command)) bind(world, command, only);
    else settleOrClear(world, command, obstacle(command), new Wakeup(world.now));
  }
}
