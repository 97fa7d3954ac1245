import {
  type Actor,
  type EventKind,
  type Goodbye,
  type LimitName,
  lingerMs,
  type ServerFrame,
  type TabState,
  watchedWriteBurst,
  watchedWriteMs,
} from "@tabwatch/protocol";
import { Timers } from "../util/timers.ts";
import { TokenBucket } from "../util/token-bucket.ts";
import { Absences } from "./absences.ts";
import { Changes, type Effect, type JournalEvent, type Stored } from "./changes.ts";
import type { Erasure, Subject, Tombstone } from "./erasures.ts";
import { isWatchedOnly } from "./grant.ts";
import { HandlerLists } from "./handler-lists.ts";
import type { Period } from "./health.ts";
import type { DeathEvidence } from "./incidents.ts";
import type { Load } from "./load.ts";
import type { Command, Room, Tab } from "./model.ts";
import type { ArgumentCheck, Broadcast } from "./orders.ts";
import { PrefixPolicies } from "./policies.ts";
import type { HashedIdentity } from "./requests.ts";
import { SharedState } from "./shared.ts";
import { countPing, type Socket } from "./socket.ts";
import type { Task } from "./tasks.ts";
import { Totals } from "./totals.ts";
import { writable } from "./writable.ts";

// `World` holds all of the core's state, and is the only way to change it. The other files of this folder define what
// it holds: `model.ts` tabs, rooms and commands, `load.ts` a page load, and `changes.ts` what waits for the journal.

/**
 * What must follow from a change.
 * - `durable`: it is reconciled, and written with the next batch. A throttled tab is written when its throttle ends.
 * - `immediate`: it is written with the next batch, whatever the throttle. For what has been decided or acknowledged.
 * - `transient`: it is reconciled, and written only along with a later change.
 * - `quiet`: nothing. For healthy beats, for bookkeeping, and for what the reconciler is about to judge anyway.
 */
export type Change = "durable" | "immediate" | "transient" | "quiet";

/** What one tab may send outside a socket, and what its closed sockets had sent and not earned back. */
export type Allowance = { requests: TokenBucket; frames: TokenBucket; throttledUntil: number };

const add = <Item>(set: ReadonlySet<Item>, item: Item) => (set as Set<Item>).add(item);

/** All that the core knows, and what it has yet to hand to the shell. */
export class World {
  now = 0;
  /** Wall time less monotonic time. */
  stampOffset = 0;
  /** The database is away: evidence is recorded, but nothing is decided or concluded from silence. */
  paused = false;
  /** All that reached the server before this has been read. A server that is short of CPU falls behind. */
  readUntil = Infinity;
  /** When the server last came back from a restart, a pause or a stall. */
  resumedAt = -Infinity;
  /** When the trouble began that it is paused for. */
  pausedAt = 0;
  readonly absences = new Absences();

  readonly rooms = new Map<string, Room>();
  readonly policies = new PrefixPolicies();
  /** The present period of each set of opening hours. */
  readonly periods = new Map<string, Period>();
  readonly broadcasts = new Map<string, Broadcast>();
  readonly tabsBySocket = new Map<number, Tab>();
  readonly handlerLists = new HandlerLists();
  readonly totals = new Totals();
  readonly allowances = new WeakMap<Tab, Allowance>();
  /** By the id of the load that it is about. */
  readonly deathEvidence = new WeakMap<Tab, Map<string, DeathEvidence>>();
  /** Loads whose last beat came while they were throttled, and may begin or end a hang. */
  readonly unnotedBeats = new WeakSet<Load>();
  readonly timers = new Timers();
  /** Goodbyes that overtook their load's arrival, oldest first. */
  readonly earlyGoodbyes = new Map<string, Goodbye & { at: number }>();
  /** When cancels came that overtook their command, oldest first. */
  readonly earlyCancels = new Map<string, number>();
  /** The recent prompts that a tab's person has not allowed. */
  readonly prompts = new WeakMap<Tab, { caller: string; at: number }[]>();
  readonly erasures = new Set<Erasure>();
  /** Tombstones that were recalled just now, oldest first. */
  readonly tombstones = new Map<string, Tombstone & { at: number }>();
  /** The ids of the server's own signing secrets whose tokens no longer hold. */
  readonly revokedSecrets = new Set<string>();
  #newestStamp = 0;

  readonly tasks: Task[] = [];
  /** Tabs and rooms with new evidence, for the reconciler. */
  readonly touchedTabs = new Set<Tab>();
  readonly touchedRooms = new Set<Room>();
  /** Tabs whose commands may be able to move on, once the lead is settled. */
  readonly touchedQueues = new Set<Tab>();

  /** Who asked for the input under way. The events that it causes directly name them. */
  actor: Actor | null = null;

  changes = new Changes();
  /** Effects that tell of no decision, and so need not wait for a commit. */
  replies: Effect[] = [];
  readonly checks: ArgumentCheck[] = [];

  /** What other cores of the process have left for this one to do, before its next input. */
  readonly deferred: (() => void)[] = [];
  /** It is taking over a former writer's tabs. */
  recovering = false;

  constructor(public shared = new SharedState<World>()) {
    shared.cores.add(this);
  }

  get capacity() {
    return this.shared.capacity;
  }

  /** Makes a change in `owner`. Another core makes it itself, since it must first learn the time, and then reconcile. */
  within(owner: World, change: () => void) {
    if (owner === this) change();
    else owner.deferred.push(change);
  }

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

  command(room: string, id: string) {
    return this.rooms.get(room)?.commands.get(id);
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

  isBeingErased(subject: Subject) {
    return this.erasures.size > 0 && this.erasures.values().some((erasure) => erasure.covers(subject));
  }

  wasErased(key: string) {
    return this.tombstones.has(key) || this.erasures.values().some(({ found }) => found.has(key));
  }

  // Changing state. Each `edit` marks its subject and returns it with write access: `world.edit(tab).closing = null`.

  edit(tab: Tab, change: Change = "durable") {
    this.mark(tab, change);
    return writable(tab);
  }

  editLoad(tab: Tab, change: Change = "durable") {
    return writable(this.edit(tab, change).load);
  }

  editLifetime(tab: Tab, change: Change = "durable") {
    return writable(this.edit(tab, change).lifetime);
  }

  editRoom(room: Room, change: Change = "durable") {
    if (change === "durable" || change === "immediate") add(this.changes.rooms, room);
    if (change === "durable" || change === "transient") this.touchRoom(room);
    return writable(room);
  }

  /** A command's tab or room is reconciled in its place, so this only has it written. */
  editCommand(command: Command, change: "immediate" | "quiet" = "immediate") {
    if (change === "immediate") add(this.changes.commands, command);
    return writable(command);
  }

  /** Marks a tab as `edit` does, for a change that shows only later that it matters. */
  mark(tab: Tab, change: Change = "durable") {
    if (change === "quiet") return;
    if (change === "immediate") return void add(this.changes.tabs, tab);
    this.touch(tab);
    if (change === "transient" || this.changes.tabs.has(tab)) return;
    writable(tab).unwritten = this.isThrottled(tab);
    if (tab.unwritten) return;
    add(this.changes.tabs, tab);
    this.chargeWrite(tab);
  }

  /** Has the reconciler look at a tab that has not changed itself, as when its timer fires. */
  touch(tab: Tab) {
    this.touchedTabs.add(tab);
  }

  touchRoom(room: Room) {
    this.touchedRooms.add(room);
  }

  // Throttling. All that a throttled tab says is heard, but it is judged and written only when the throttle ends.

  /** A watched-only tab is throttled for causing too many writes, and any tab for being over its allowance. */
  isThrottled(tab: Tab) {
    if (tab.writes === null || tab.writes.inDebtUntil <= this.now) return false;
    return isWatchedOnly(tab.grant) || (this.allowances.get(tab)?.throttledUntil ?? -Infinity) > this.now;
  }

  writesOf(tab: Tab) {
    const writes = tab.writes ?? new TokenBucket(watchedWriteBurst, watchedWriteMs);
    writable(tab).writes = writes;
    return writes;
  }

  chargeWrite(tab: Tab) {
    if (isWatchedOnly(tab.grant)) this.writesOf(tab).borrow(1, this.now, 1);
  }

  // Outputs

  journal(kind: EventKind, room: string | null, tab: string | null, data: JournalEvent["data"], state?: TabState) {
    const subject = room && tab && this.tab(room, tab);
    if (subject) this.chargeWrite(subject);
    const signed = this.actor ? { ...data, actor: this.actor } : data;
    this.changes.events.push({ stamp: this.stamp, room, tab, kind, state: state ?? null, data: signed });
  }

  /** Sends a frame once what led to it is committed. */
  tell(tab: Tab, frame: ServerFrame) {
    if (tab.socket) this.changes.send(tab.socket.id, frame);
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
    writable(tab).socket = null;
    writable(tab.load).lost = { at: this.now, code };
  }
}

export const newSharedState = (mostTabs?: number) => new SharedState<World>(mostTabs);
