// The core's part in an erasure: it drops a user or a room from memory, and keeps them out while the shell deletes
// what is stored. What it drops is first stored as ended, since a writer that takes over midway restores the rest.
import { type CommandView, closeInvalidToken, prefixCovers } from "@tabwatch/protocol";
import { dropArgs } from "../commands/ledger.ts";
import type { Command, CommandRecord } from "../commands/view.ts";
import { moveLead } from "../rooms/election.ts";
import { endToken } from "../tabs/tokens.ts";
import type { Room, RoomRecord, Tab, TabRecord } from "../state/model.ts";
import { notePeer } from "../rooms/peers.ts";
import type { Records } from "../presence.ts";
import { recordVerdict } from "../reconciler/verdict.ts";
import type { World } from "../state/world.ts";

export type ErasureTarget = { user: string; prefix: string | null } | { room: string };

/** What is left of a tab, a command or a room once it has been erased. */
export type Tombstone = { kind: "tab" | "command" | "room"; room: string; id: string } & Partial<
  Pick<RoomRecord, "term" | "leases">
>;

/** What a request is about. */
export type Subject = { room: string; user?: string | null | undefined; tabs?: string[] | undefined };

export const tombstoneKey = (kind: Tombstone["kind"], room: string, id = "") => `${kind} ${room} ${id}`;

/** Stands where another's history named an erased tab. */
const erasedId = "erased";

export const withoutTabs = (text: string, isErased: (id: string) => boolean) =>
  text.replace(/[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g, (id) => (isErased(id) ? erasedId : id));

const erasedEnding = {
  outcome: "unknown",
  reason: "erased",
  because: "It was erased. It may have taken effect, and is never run again.",
} as const;

export const erasedCommand = (room: string, id: string, name: string): CommandView => ({
  id,
  room,
  name,
  tab: null,
  ...erasedEnding,
});

/** One that is under way. */
export class Erasure {
  /** The keys of the tabs and commands found so far, which may have no tombstone yet. */
  readonly found = new Set<string>();

  constructor(readonly target: ErasureTarget) {}

  hasTab(room: string, id: string) {
    return this.found.has(tombstoneKey("tab", room, id));
  }

  covers({ room, user, tabs }: Subject) {
    const { target } = this;
    if ("room" in target) return room === target.room;
    return (user === target.user && prefixCovers(target.prefix, room)) || !!tabs?.some((id) => this.hasTab(room, id));
  }

  claimsTab({ room, id, grant }: TabRecord) {
    const claimed = this.covers({ room, user: grant.user, tabs: [id] });
    if (claimed) this.found.add(tombstoneKey("tab", room, id));
    return claimed;
  }

  claimsCommand({ room, id, order, bound }: Omit<CommandRecord, "deadlineStamp">) {
    const tab = bound?.tab ?? order.tab;
    const claimed = this.covers({ room, user: order.user, tabs: tab ? [tab] : [] });
    if (claimed) this.found.add(tombstoneKey("command", room, id));
    return claimed;
  }
}

export const isBeingErased = (world: World, subject: Subject) =>
  world.erasures.values().some((erasure) => erasure.covers(subject));

export const wasErased = (world: World, key: string) =>
  world.tombstones.has(key) || world.erasures.values().some(({ found }) => found.has(key));

/** Notes the tombstones among recalled records, and gives the records that may come into memory. */
export function withoutErased(world: World, records: Records): Records {
  for (const tombstone of records.tombstones ?? []) {
    const key = tombstoneKey(tombstone.kind, tombstone.room, tombstone.id);
    world.tombstones.delete(key);
    world.tombstones.set(key, { ...tombstone, at: world.now });
  }
  let kept = records;
  for (const erasure of world.erasures) {
    kept = {
      ...kept,
      rooms: kept.rooms.filter(({ name }) => !erasure.covers({ room: name })),
      tabs: kept.tabs.filter((tab) => !erasure.claimsTab(tab)),
      commands: kept.commands?.filter((command) => !erasure.claimsCommand(command)),
    };
  }
  return kept;
}

function dropTab(world: World, tab: Tab) {
  const { home: room } = tab;
  for (const { greeting } of tab.contenders)
    if (greeting) world.refuse(greeting.socket, closeInvalidToken, "token revoked");
  endToken(world, tab, closeInvalidToken, "token revoked");
  if (!tab.verdict.gone) {
    tab.load.departure = { kind: "token-ended", at: world.now, final: true };
    recordVerdict(world, tab);
  }
  notePeer(world, tab);
  if (room.audience) room.audience.stale = true;
  room.tabs.delete(tab.id);
  world.capacity.unseat(tab);
  room.healthy.delete(tab);
  room.eligible.set(tab.candidacy, Infinity);
  world.timers.set(tab.timer, Infinity);
  world.touchedTabs.delete(tab);
  world.losses.delete(tab.load);
  world.totals.countTab(tab.verdict, -1);
  world.touchedRooms.add(room);
}

function dropCommand(world: World, command: Command) {
  const { home: room, id, bound, order } = command;
  if (!command.ending) {
    command.ending = erasedEnding;
    dropArgs(world, command);
    world.changes.commands.add(command);
    world.changes.settled.push(erasedCommand(room.name, id, order.name));
  }
  if (bound) room.tabs.get(bound.tab)?.commands.delete(command);
  room.commands.delete(id);
  room.unbound.delete(command);
  world.timers.set(command.timer, Infinity);
  world.touchedRooms.add(room);
}

function dropRoom(world: World, room: Room) {
  if (room.missingStamp !== null) world.totals.missingRooms--;
  Object.assign(room, { leader: null, policy: {}, holders: [], missingStamp: null } satisfies Partial<RoomRecord>);
  world.changes.rooms.add(room);
  world.timers.set(room.timer, Infinity);
  world.touchedRooms.delete(room);
  world.rooms.delete(room.name);
}

/** The room lives on, with nothing that names the user or their tabs. */
function dropMentions(world: World, erasure: Erasure, room: Room) {
  const isErased = (id: string) => erasure.hasTab(room.name, id);
  if (room.leader !== null && isErased(room.leader)) moveLead(world, room, room.eligible.first?.item(), "erased");
  for (const command of room.commands.values()) {
    command.waitsFor = withoutTabs(command.waitsFor, isErased);
    command.ending &&= { ...command.ending, because: withoutTabs(command.ending.because, isErased) };
  }

  const own = room.holders.find(({ name }) => erasure.covers({ room: room.name, user: name }));
  if (!own && !room.holders.some(({ tabs }) => tabs?.some(isErased))) return;
  room.holders = room.holders
    .filter((holder) => holder !== own)
    .map((holder) => ({ ...holder, tabs: holder.tabs?.filter((id) => !isErased(id)) ?? null }));
  if (own) room.renewedAt.delete(own.name);
  world.changes.rooms.add(room);
  world.touchedRooms.add(room);
  for (const tab of room.tabs.values()) world.touchedTabs.add(tab);
}

/** `stored` names tabs that only the database knew to be the user's. Without it, every room is searched. */
export function forget(world: World, erasure: Erasure, stored?: { room: string; tabs: string[] }) {
  const { target } = erasure;
  world.erasures.add(erasure);
  if (stored) for (const id of stored.tabs) erasure.found.add(tombstoneKey("tab", stored.room, id));
  const only = "room" in target ? target.room : stored?.room;
  for (const room of only === undefined ? world.rooms.values() : [world.rooms.get(only)]) {
    if (!room) continue;
    for (const tab of room.tabs.values()) if (erasure.claimsTab(tab)) dropTab(world, tab);
    for (const command of room.commands.values()) if (erasure.claimsCommand(command)) dropCommand(world, command);
    if ("room" in target) dropRoom(world, room);
    else dropMentions(world, erasure, room);
  }
}
