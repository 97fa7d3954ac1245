import { type CommandCaller, type CommandError, type CommandView, type Outcome, roomSegment } from "@tabwatch/protocol";
import type { Room } from "../state/model.ts";
import type { Timer } from "../util/timers.ts";

/** What a caller asks for. */
export type Order = {
  name: string;
  /** Dropped once the command is settled. */
  argsJson?: string | undefined;
  timeoutMs: number;
  wait: boolean;
  tab?: string | undefined;
  term?: number | undefined;
  user?: string | undefined;
  load?: string | undefined;
  caller: CommandCaller;
  /** A hash of the request, which tells the same one sent again from another under its id. */
  fingerprint: string;
};

export type Ending = {
  outcome: Exclude<Outcome, "pending">;
  because: string;
  reason?: string;
  value?: unknown;
  blob?: { type: string; size: number };
  error?: CommandError;
};

/** The part of a command that is stored. */
export type CommandRecord = {
  room: string;
  id: string;
  order: Order;
  /** Strictly rising, so it also gives the order of acceptance. */
  acceptedStamp: number;
  /** Before any time away is added. */
  deadlineStamp: number;
  /** Its tab, for good, and the place where that tab then was. */
  bound: { tab: string; place: string | null } | null;
  /** The load that was told to go. */
  startedIn: string | null;
  cancelled: boolean;
  progress?: unknown;
  ending: Ending | null;
};

export type Command = Omit<CommandRecord, "deadlineStamp"> & {
  home: Room;
  deadlineAt: number;
  /** When it was last handed to the journal, or recalled. */
  storedAt: number;
  argsStored: boolean;
  /** The socket on which it is on offer. */
  offeredOn: number | null;
  /** What it is waiting for, as a sentence. */
  waitsFor: string;
  timer: Timer;
};

export type BroadcastRecord = {
  key: string;
  fingerprint: string;
  stamp: number;
  commands: { room: string; id: string }[];
};

export type Broadcast = { record: BroadcastRecord; storedAt: number };

export function viewCommand(command: Omit<CommandRecord, "deadlineStamp"> & { waitsFor?: string }): CommandView {
  const { id, room, order, bound, startedIn, progress, ending } = command;
  const known = { id, room, name: order.name, tab: bound?.tab ?? null, progress };
  if (!ending) {
    const because = startedIn ? `It is running in tab ${bound?.tab}.` : command.waitsFor || "It has not started yet.";
    return { ...known, outcome: "pending", because };
  }
  const { blob, ...rest } = ending;
  const url = `/api/rooms/${roomSegment(room)}/commands/${encodeURIComponent(id)}/result`;
  return { ...known, ...rest, ...(blob && { blob: true, value: { ...blob, url } }) };
}
