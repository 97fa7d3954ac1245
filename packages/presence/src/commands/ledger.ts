// Keeps commands in memory, in the journal, and in their tab's queue.
import { lingerMs, smallArgsBytes } from "@tabwatch/protocol";
import type { Tab } from "../state/model.ts";
import { findRoom } from "../state/create.ts";
import { newTimer } from "../util/timers.ts";
import type { World } from "../state/world.ts";
import { type Broadcast, type Command, type CommandRecord, type Ending, type Order, viewCommand } from "./view.ts";

export const tabOfCommand = ({ home, bound }: Command) => (bound ? home.tabs.get(bound.tab) : undefined);

/** Has the reconciler look at the command again. */
export function touch(world: World, command: Command) {
  const tab = tabOfCommand(command);
  if (tab) world.touchedTabs.add(tab);
  else world.touchedRooms.add(command.home);
}

/** Forgets something that is settled, once it has surely been committed. */
export function linger(world: World, subject: Command | Broadcast, forget: () => void) {
  const timer = newTimer(() => {
    const leavesAt = world.leavesAt(subject);
    if (world.now < leavesAt) world.timers.set(timer, leavesAt);
    else forget();
  });
  world.timers.set(timer, world.now + lingerMs);
  return timer;
}

function lingerCommand(world: World, command: Command) {
  world.timers.set(command.timer, Infinity);
  const forget = () => {
    command.home.commands.delete(command.id);
    world.touchedRooms.add(command.home);
  };
  command.timer = linger(world, command, forget);
}

/** What counts against `maxPendingArgsBytes`. */
export const countedBytes = ({ argsJson = "" }: Order) => (argsJson.length > smallArgsBytes ? argsJson.length : 0);

export function dropArgs(world: World, command: Command) {
  world.totals.pendingArgsBytes -= countedBytes(command.order);
  command.order = { ...command.order, argsJson: undefined };
}

export function addCommand(world: World, { deadlineStamp, ...record }: CommandRecord, argsStored = true) {
  const command: Command = {
    ...record,
    home: findRoom(world, record.room),
    deadlineAt: deadlineStamp - world.stampOffset,
    storedAt: world.now,
    argsStored,
    offeredOn: null,
    waitsFor: "",
    timer: newTimer(() => touch(world, command)),
  };
  command.home.commands.set(command.id, command);
  world.totals.pendingArgsBytes += countedBytes(command.order);
  if (command.ending) {
    lingerCommand(world, command);
  } else {
    (tabOfCommand(command)?.commands ?? command.home.unbound).add(command);
    touch(world, command);
  }
  return command;
}

export function bind(world: World, command: Command, tab: Tab) {
  command.bound = { tab: tab.id, place: tab.load.place };
  command.home.unbound.delete(command);
  tab.commands.add(command);
  world.changes.commands.add(command);
  touch(world, command);
}

export function settle(world: World, command: Command, ending: Ending) {
  const { room, id, order, bound } = command;
  const revised = command.ending && { from: command.ending.outcome };
  command.ending = ending;
  dropArgs(world, command);
  command.home.unbound.delete(command);
  tabOfCommand(command)?.commands.delete(command);
  touch(world, command);
  lingerCommand(world, command);
  world.changes.commands.add(command);
  world.changes.settled.push(viewCommand(command));
  const { outcome, reason = null, because } = ending;
  world.journal("command-settled", room, bound?.tab ?? null, {
    id,
    name: order.name,
    outcome,
    reason,
    because,
    ...revised,
  });
}

export function commandRecord(world: World, command: Command): CommandRecord {
  const { room, id, order, acceptedStamp, bound, startedIn, cancelled, progress, ending } = command;
  const deadlineStamp = Math.round(command.deadlineAt + world.stampOffset);
  return { room, id, order, acceptedStamp, deadlineStamp, bound, startedIn, cancelled, progress, ending };
}
