// Hands what has changed to the journal.
import type { CommandView } from "@tabwatch/protocol";
import { commandRecord } from "../commands/ledger.ts";
import type { BroadcastRecord, CommandRecord } from "../commands/view.ts";
import type { LoadRow, Revocation, RoomRecord, TabRecord } from "../state/model.ts";
import { roomRecord, tabRecord } from "../state/create.ts";
import { waitOf } from "../tabs/waits.ts";
import { Changes, type Effect, type JournalEvent, type World } from "../state/world.ts";

/**
 * To be written in one transaction. Only then may its effects be carried out.
 * Handlers and arguments can be large, so it says where the database lacks them.
 */
export type Batch = {
  events: JournalEvent[];
  rooms: RoomRecord[];
  tabs: { record: TabRecord; leader: boolean; newHandlers: boolean }[];
  loads: LoadRow[];
  revocations: Revocation[];
  commands: { record: CommandRecord; newArgs: boolean }[];
  broadcasts: BroadcastRecord[];
  effects: Effect[];
  settled: CommandView[];
};

export function takeBatch(world: World): Batch {
  const { events, rooms, tabs, loads, revocations, commands, broadcasts, effects, settled } = world.changes;
  world.changes = new Changes();
  return {
    events,
    rooms: Array.from(rooms, (room) => {
      room.storedAt = world.now;
      return roomRecord(world, room);
    }),
    tabs: Array.from(tabs, (tab) => {
      const newHandlers = tab.storedHandlersHash !== tab.load.handlersHash;
      tab.storedHandlersHash = tab.load.handlersHash;
      tab.storedAt = world.now;
      tab.storedWait = waitOf(tab);
      return { record: tabRecord(world, tab), leader: tab.home.leader === tab.id, newHandlers };
    }),
    loads: [...loads.values()],
    revocations,
    commands: Array.from(commands, (command) => {
      const newArgs = !command.argsStored;
      command.argsStored = true;
      command.storedAt = world.now;
      return { record: commandRecord(world, command), newArgs };
    }),
    broadcasts: Array.from(broadcasts, (broadcast) => {
      broadcast.storedAt = world.now;
      return broadcast.record;
    }),
    effects,
    settled,
  };
}
