// Moves unsettled commands on. A command is offered, accepted by the main thread, committed as started,
// and only then told to go. So one that ends before that has not run and never will, whatever any clock says.
import { beatSlackMs, returnMs } from "@tabwatch/protocol";
import { Deadlines } from "../util/wakeup.ts";
import { leaderOf } from "../rooms/election.ts";
import type { Room, Tab } from "../state/model.ts";
import type { World } from "../state/world.ts";
import { bind, settle } from "./ledger.ts";
import type { Command } from "./view.ts";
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

export function unknown(world: World, command: Command, reason: string, why: string) {
  const because = `It started in tab ${command.bound?.tab}, and then ${why}. It may have taken effect, and is never run again.`;
  settle(world, command, { outcome: "unknown", reason, because });
}

/** Settles a command that has not started if it never will. Otherwise says whether it is free to start. */
export function clear(world: World, command: Command, obstacle: Obstacle | null, deadlines: Deadlines) {
  if (typeof obstacle === "string") command.waitsFor = obstacle;
  if (obstacle && typeof obstacle !== "string") settle(world, command, obstacle);
  // Time away counts here, since the caller wants no start after its timeout.
  else if (deadlines.passed(command.deadlineAt)) settle(world, command, expired(command));
  else world.timers.set(command.timer, deadlines.next);
  return !obstacle && !command.ending;
}

function follow(world: World, tab: Tab, command: Command) {
  const deadlines = new Deadlines(world.now);
  if (tab.load.id !== command.startedIn) unknown(world, command, "load-ended", "its page was replaced");
  else if (tab.verdict.gone) unknown(world, command, "load-ended", `the tab was found ${tab.verdict.state}`);
  else if (deadlines.passed(runsUntil(world, tab, command))) unknown(world, command, "expired", "its deadline passed");
  else world.timers.set(command.timer, deadlines.next);
}

export function dispatchTab(world: World, tab: Tab) {
  let behind = false;
  for (const command of tab.commands) {
    if (command.startedIn) {
      follow(world, tab, command);
      continue;
    }
    const deadlines = new Deadlines(world.now);
    // Built-ins pass the queue, which may be waiting for a page that is not ready.
    const queued = behind && !isBuiltIn(command) ? `It is behind another command for tab ${tab.id}.` : null;
    if (!clear(world, command, obstacleIn(tab, command, deadlines) ?? queued, deadlines)) {
      command.offeredOn = null;
      behind ||= !command.ending;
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
    leader.commands = new Set([...leader.commands].sort((a, b) => a.acceptedStamp - b.acceptedStamp));
    return;
  }
  const candidates = wouldBeLeaders(room);
  const only = candidates.length === 1 ? candidates[0] : undefined;
  const obstacle = leaderlessObstacle(room, candidates);
  for (const command of room.unbound) {
    if (only && standsIn(only, command)) bind(world, command, only);
    else clear(world, command, obstacle(command), new Deadlines(world.now));
  }
}
