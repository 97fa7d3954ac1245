// A page is one tab in each room. Every copy of the SDK in it keeps to this list of who is connected where.

import { failure } from "../base/errors.ts";
import type { Tab, TabwatchError } from "../base/types.ts";
import type { Handle } from "./handle.ts";
import { shared } from "./shared.ts";

export type Connector = {
  /** The later `connect` has the higher turn, whichever learns its room first. */
  turn: number;
  tab: Tab;
  /** The first is that of its own `connect`. */
  handles: Handle[];
  isEnding(): boolean;
  stop(error: TabwatchError | null): void;
};

const page = () => shared("rooms", () => ({ turns: 0, connected: new Map<string, Connector>() }));

export const nextTurn = () => ++page().turns;

/** The same owner's second `connect` (a hot reload, say) replaces its first. Another's handles go on with the winner. */
function replace(loser: Connector, winner: Connector) {
  const owners = winner.handles.map(({ owner }) => owner);
  const moving = loser.handles.filter(({ owner }) => !owners.includes(owner));
  const replaced = moving.length < loser.handles.length;
  for (const handle of moving) handle.leave();
  loser.stop(replaced ? failure("replaced", "connect() was called again for this room") : null);
  for (const handle of moving) handle.moveTo(winner.tab);
  winner.handles.push(...moving);
}

/** False if a later `connect` has the room, and this one has been stopped. */
export function takeRoom(roomUrl: string, connector: Connector) {
  const { connected } = page();
  const rival = connected.get(roomUrl);
  if (rival && rival.turn > connector.turn) {
    replace(connector, rival);
    return false;
  }
  if (rival && rival !== connector) replace(rival, connector);
  connected.set(roomUrl, connector);
  return true;
}

export function leaveRoom(connector: Connector) {
  const { connected } = page();
  for (const [roomUrl, holder] of connected) if (holder === connector) connected.delete(roomUrl);
}

export const isEveryTabEnding = () => [...page().connected.values()].every((tab) => tab.isEnding());
