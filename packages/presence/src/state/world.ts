import {
  type CommandView,
  type EventKind,
  type Goodbye,
  type LimitName,
  lingerMs,
  type ServerFrame,
  type TabState,
} from "@tabwatch/protocol";
import { Absences } from "./absences.ts";
import { Capacity, chargeWrite, isResting } from "../tabs/capacity.ts";
import type { Broadcast, Command } from "../commands/view.ts";
import type { Erasure, Tombstone } from "../erasure/erase.ts";
import type { Load } from "./load.ts";
import type { HashedIdentity, LoadRow, Revocation, Room, Socket, Tab } from "./model.ts";
import { countPing } from "../verdicts/proxies.ts";
import { Timers } from "../util/timers.ts";
import { Totals } from "./totals.ts";

export type JournalEvent = {
  stamp: number;
  room: string | null;
  tab: string | null;
  kind: EventKind;
  state: TabState | null;
  data: Record<string, unknown>;
};

export type Effect =
  | { kind: "send"; socket: number; frame: ServerFrame }
  /** Nothing waits for the answer to one that is no `probe`. */
  | { kind: "ping"; socket: number; probe: boolean }
  | { kind: "close"; socket: number; code: number; reason: string; limit?: LimitName };

/** `storedAt` is when it was last handed to the journal, or recalled. */
type Stored = { storedAt: number };

/** What has happened since the shell last took it for the journal. */
export class Changes {
  readonly events: JournalEvent[] = [];
  readonly tabs = new Set<Tab>();
  readonly rooms = new Set<Room>();
  readonly loads = new Map<string, LoadRow>();
  readonly revocations: Revocation[] = [];
  readonly commands = new Set<Command>();
  readonly broadcasts = new Set<Broadcast>();
  /** Outcomes that callers may be told once this is committed. */
  readonly settled: CommandView[] = [];
  /** To be carried out only once all of the above is committed. */
  readonly effects: Effect[] = [];

  has(subject: Stored) {
    const { tabs, rooms, commands, broadcasts } = this;
    return [tabs, rooms, commands, broadcasts].some((changed: ReadonlySet<Stored>) => changed.has(subject));
  }

  get empty() {
    const rows = this.tabs.size + this.rooms.size + this.loads.size + this.commands.size + this.broadcasts.size;
    return rows + this.events.length + this.effects.length === 0;
  }
}

/** All that the core knows, and what it has yet to hand to the shell. */
export class World {
  now = 0;
  /** Wall time less monotonic time. */
  stampOffset = 0;
  /** The database is away: evidence is recorded, but nothing is decided or concluded from silence. */
  paused = false;
  /** When the server last came back from a restart, a pause or a stall. */
  resumedAt = -Infinity;
  /** When the trouble began that it is paused for. */
  pausedAt = 0;
  readonly absences = new Absences();

  readonly rooms = new Map<string, Room>();
  readonly broadcasts = new Map<string, Broadcast>();
  readonly tabsBySocket = new Map<number, Tab>();
  readonly totals = new Totals();
  capacity = new Capacity();
  readonly timers = new Timers();
  /** Goodbyes that overtook their load's arrival, oldest first. */
  readonly earlyGoodbyes = new Map<string, Goodbye & { at: number }>();
  /** Sockets that ended just now with no goodbye, oldest first. */
  readonly losses = new Map<Load, { at: number; tab: Tab }>();
  readonly erasures = new Set<Erasure>();
  /** Those that were recalled just now, oldest first. */
  readonly tombstones = new Map<string, Tombstone & { at: number }>();
  /** Tabs whose latest samples wait to be written, longest first, and when the next may be. */
  readonly unsaved = { errors: new Set<Tab>(), news: new Set<Tab>(), routine: new Set<Tab>(), nextAt: -Infinity };
  stormUntil = 0;
  /** Runs behind `now` by what is left of the allowance for storing waits. */
  waitStoredAt = -Infinity;
  /** When a proxy last closed a socket in a way that no browser does. */
  proxyClosedAt = -Infinity;
  #newestStamp = 0;

  /** Tabs and rooms with new evidence, for the reconciler. */
  readonly touchedTabs = new Set<Tab>();
  readonly touchedRooms = new Set<Room>();
  /** Tabs whose commands may be able to move on, once the lead is settled. */
  readonly touchedQueues = new Set<Tab>();

  changes = new Changes();
  /** Effects that tell of no decision, and so need not wait for a commit. */
  replies: Effect[] = [];

  get stamp() {
    return Math.round(this.now + this.stampOffset);
  }

  /** A stored stamp on the monotonic clock. One from a clock that ran ahead is taken for now. */
  timeOf(stamp: number) {
    return Math.min(stamp - this.stampOffset, this.now);
  }

  /** When a deadline that began at `at` is due. Time in which the server was away does not count. */
  after(at: number, ms: number) {
    const due = this.absences.after(at, ms);
    return this.paused && this.pausedAt <= due ? due + Math.max(0, this.now - Math.max(at, this.pausedAt)) : due;
  }

  /** Strictly rising, so that the older of two things is never in doubt. */
  uniqueStamp() {
    this.#newestStamp = Math.max(this.stamp, this.#newestStamp + 0.001);
    return this.#newestStamp;
  }

  /**
   * When something may leave memory. By then it is committed, and no look-up that read it
   * earlier is under way: the shell pauses the core when its journal falls behind.
   */
  leavesAt(subject: Stored, idleAt = -Infinity) {
    const unwritten = this.paused || this.changes.has(subject);
    return this.after(unwritten ? this.now : Math.max(subject.storedAt, idleAt), lingerMs);
  }

  tab(room: string, id: string) {
    return this.rooms.get(room)?.tabs.get(id);
  }

  /** A copy speaks under the original's id until it has read its welcome. */
  tabOf({ room, tab: id, load, secretHash }: HashedIdentity, spareId?: string) {
    const named = this.tab(room, id);
    const copyId = spareId ?? named?.copies.find((copy) => copy.load === load)?.id;
    const copy = copyId === undefined ? undefined : this.tab(room, copyId);
    return copy?.load.id === load && copy.secretHash === secretHash ? copy : named;
  }

  *tabs() {
    for (const room of this.rooms.values()) yield* room.tabs.values();
  }

  /** New evidence that must be stored even if it changes no verdict. */
  amend(tab: Tab) {
    this.store(tab);
    this.touchedTabs.add(tab);
  }

  store(tab: Tab) {
    if (this.changes.tabs.has(tab)) return;
    tab.unwritten = isResting(this, tab);
    if (tab.unwritten) return void this.touchedTabs.add(tab);
    this.changes.tabs.add(tab);
    chargeWrite(this, tab);
  }

  journal(kind: EventKind, room: string | null, tab: string | null, data: JournalEvent["data"], state?: TabState) {
    const subject = room && tab && this.tab(room, tab);
    if (subject) chargeWrite(this, subject);
    this.changes.events.push({ stamp: this.stamp, room, tab, kind, state: state ?? null, data });
  }

  /** Sends a frame once what led to it is committed. */
  tell(tab: Tab, frame: ServerFrame) {
    if (tab.socket) this.changes.effects.push({ kind: "send", socket: tab.socket.id, frame });
  }

  reply(tab: Tab, frame: ServerFrame) {
    if (tab.socket) this.replies.push({ kind: "send", socket: tab.socket.id, frame });
  }

  ping({ id, path }: Socket, probe: boolean) {
    countPing(path);
    this.replies.push({ kind: "ping", socket: id, probe });
  }

  refuse(socket: number, code: number, reason: string, limit?: LimitName) {
    this.tabsBySocket.delete(socket);
    this.changes.effects.push({ kind: "close", socket, code, reason, limit });
  }

  hangUp(tab: Tab, code: number, reason: string) {
    if (!tab.socket) return;
    this.refuse(tab.socket.id, code, reason);
    tab.socket = null;
    tab.load.lost = { at: this.now, code };
  }
}
