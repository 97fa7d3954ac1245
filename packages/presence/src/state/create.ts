// Moves tabs and rooms between memory and the form in which they are stored.
import { returnMs } from "@tabwatch/protocol";
import { onlyZero } from "../tabs/emits.ts";
import { tombstoneKey } from "../erasure/erase.ts";
import { MinHeap, newSlot } from "../util/heap.ts";
import { type Load, newLoad } from "./load.ts";
import type { Room, RoomRecord, Tab, TabRecord } from "./model.ts";
import { none } from "../util/none.ts";
import { loadRow } from "../reconciler/verdict.ts";
import type { LoadRecord } from "../stored/records.ts";
import { noWait, restoreTimes, timesOf } from "../tabs/waits.ts";
import { newTimer } from "../util/timers.ts";
import type { World } from "./world.ts";

/** A monotonic clock means nothing to the next process, so times are stored as wall time. */
function retimed(load: LoadRecord, convert: (at: number) => number): Load {
  const maybe = (at: number | null) => (at === null ? null : convert(at));
  const { departure, silence } = load;
  return {
    ...load,
    skipped: load.skipped ?? onlyZero,
    destroyed: load.destroyed ?? null,
    arrivedAt: convert(load.arrivedAt),
    frozenAt: maybe(load.frozenAt),
    heardAt: maybe(load.heardAt),
    departure: departure && {
      ...departure,
      at: convert(departure.at),
      ...(departure.kind === "dropped" && { stirredAt: null }),
    },
    silence: silence && { ...silence, at: convert(silence.at) },
    blindUntil: 0,
    excusedUntil: 0,
    thawedAt: null,
    dialog: load.dialog ? { ...load.dialog, at: convert(load.dialog.at) } : null,
    dialogClosedAt: load.dialogClosedAt ? convert(load.dialogClosedAt) : null,
    unprovenHeir: null,
    lost: null,
  };
}

/** Shares objects with the live tab, so it must be serialised before the next step. */
export function tabRecord(world: World, tab: Tab): TabRecord {
  const { room, id, secretHash, createdStamp, focusedStamp, grant, loads, past, verdict, used, closing, ending } = tab;
  const load = retimed(tab.load, (at) => Math.round(at + world.stampOffset));
  return {
    room,
    id,
    secretHash,
    createdStamp,
    focusedStamp,
    grant,
    loads,
    load,
    past,
    verdict,
    used,
    closing,
    ending,
    times: timesOf(world, tab),
  };
}

export function roomRecord(world: World, room: Room): RoomRecord {
  const { name, leader, term, policy, holders, leases, missingStamp, shortAt } = room;
  const stamp = (at: number) => Math.ceil(at + world.stampOffset);
  // By lease, since a holder's name may be a user's, which an erasure would have to find.
  const renewals = holders.map(({ name, lease }) => [lease, stamp(room.renewedAt.get(name) ?? world.now)]);
  const times = { renewedAt: Object.fromEntries(renewals), shortAt: shortAt === null ? null : stamp(shortAt) };
  return { name, leader, term, policy, holders, leases, missingStamp, times };
}

export function emptyRoom(name: string): RoomRecord {
  return { name, leader: null, term: 0, policy: {}, holders: [], leases: 0, missingStamp: null };
}

/** Whether a room has something to decide even with no tab in it, and so stays in memory. */
export const isActive = ({ leader, holders, policy }: RoomRecord) =>
  leader !== null || holders.length > 0 || !!policy.expect;

export function addRoom(world: World, { times, ...record }: RoomRecord) {
  const renewedAt = (lease: number) => world.timeOf(times?.renewedAt[lease] ?? Infinity);
  const room: Room = {
    ...record,
    used: true,
    tabs: new Map(),
    eligible: new MinHeap(),
    commands: new Map(),
    unbound: new Set(),
    renewedAt: new Map(record.holders.map(({ name, lease }) => [name, renewedAt(lease)])),
    healthy: new Set(),
    shortAt: times?.shortAt ? world.timeOf(times.shortAt) : null,
    yieldsTo: null,
    audience: null,
    claimedAt: -Infinity,
    polledAt: -Infinity,
    allSilentAt: -Infinity,
    idleAt: null,
    storedAt: world.now,
    timer: newTimer(() => void world.touchedRooms.add(room)),
  };
  world.rooms.set(room.name, room);
  // Its TTLs start now, and must not start again with the next writer.
  if (!times && room.holders.length > 0) world.changes.rooms.add(room);
  if (room.missingStamp !== null) world.totals.missingRooms++;
  world.touchedRooms.add(room);
  return room;
}

/** The shell has recalled the room first, so one that is not in memory is new. */
export function findRoom(world: World, name: string) {
  const known = world.rooms.get(name);
  if (known) return known;
  const { term = 0, leases = 0 } = world.tombstones.get(tombstoneKey("room", name)) ?? {};
  const room = addRoom(world, { ...emptyRoom(name), term, leases });
  room.used = false;
  return room;
}

export function useRoom(world: World, name: string) {
  const room = findRoom(world, name);
  if (!room.used) world.changes.rooms.add(room);
  room.used = true;
  return room;
}

export function addTab(world: World, record: TabRecord & { load: Load }) {
  // Spelled out, since a spread object keeps its fields in a second, larger block. What a beat touches comes first.
  const tab: Tab = {
    id: record.id,
    socket: null,
    load: record.load,
    verdict: record.verdict,
    contenders: none,
    timer: newTimer(() => void world.touchedTabs.add(tab)),
    dueAt: Infinity,
    home: useRoom(world, record.room),

    room: record.room,
    secretHash: record.secretHash,
    createdStamp: record.createdStamp,
    focusedStamp: record.focusedStamp,
    grant: record.grant,
    loads: record.loads,
    past: record.past,
    used: record.used,
    closing: record.closing,
    ending: record.ending,
    tenancy: {
      since: world.now,
      heldUntil: world.now,
      viewedUntil: world.now,
      closingAt: world.now,
      demandUntil: null,
      offer: null,
      offers: 0,
      endingAt: world.now,
      toldOn: null,
      kept: null,
    },
    commands: new Set(),
    copies: none,
    troubledAt: world.now,
    recoversBy: -Infinity,
    unheardAt: null,
    storedWait: noWait,
    changedAt: world.now,
    storedAt: world.now,
    storedHandlersHash: null,
    silentStamp: null,
    row: null,
    seat: null,
    restsUntil: -Infinity,
    unwritten: false,
    candidacy: newSlot(() => tab),
  };
  tab.home.tabs.set(tab.id, tab);
  world.totals.countTab(tab.verdict, 1);
  world.touchedTabs.add(tab);
  world.touchedRooms.add(tab.home);
  return tab;
}

export function recallTab(world: World, record: TabRecord) {
  const stored = retimed(record.load, (stamp) => world.timeOf(stamp));
  // The database sorts the fields, and loads of two shapes would slow every beat.
  const load = Object.assign(newLoad(stored.id, { first: stored.first, browser: null }, 0, 0), stored);
  const tab = addTab(world, { ...record, load });
  restoreTimes(world, tab, record);
  tab.row = loadRow(tab);
  tab.storedHandlersHash = load.handlersHash;
  load.handlers = none;
  const { heardAt, silence } = record.load;
  // The last beat of one that did not return may never have been stored.
  if (silence?.kind === "not-returned") tab.silentStamp = Math.max(heardAt ?? 0, silence.at - returnMs);
  else if (record.verdict.gone) tab.silentStamp = heardAt;
  return tab;
}
