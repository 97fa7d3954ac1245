import { type EventKind, type HolderView, type Policy, returnMs, type TabView } from "@tabwatch/protocol";
import type { AbsenceRecord } from "./state/absences.ts";
import { admit } from "./tabs/admission.ts";
import { type Cost, charge, tabFor } from "./tabs/allowance.ts";
import { awaitedTabs } from "./verdicts/awaiting.ts";
import { takeBatch } from "./stored/batch.ts";
import { Capacity } from "./tabs/capacity.ts";
import { addCommand } from "./commands/ledger.ts";
import { type BroadcastRecord, type CommandRecord, type Order, viewCommand } from "./commands/view.ts";
import { broadcast, cancel, keepBroadcast, type Selector, submit } from "./commands/orders.ts";
import { abortCancelled, awaitedFrom } from "./commands/replies.ts";
import { isEligible, moveLead } from "./rooms/election.ts";
import { type Erasure, forget, isBeingErased, type Subject, type Tombstone, withoutErased } from "./erasure/erase.ts";
import { pong, socketClosed } from "./tabs/evidence.ts";
import { excuse, excuseAbsence } from "./tabs/grace.ts";
import { forgetOld } from "./tabs/forgetting.ts";
import { endIfRevoked, endToken, renew, revoke } from "./tabs/tokens.ts";
import { hold, noteRenewal, release } from "./rooms/holders.ts";
import { close, endRoom, noSuchTab, restore, roomEnding } from "./ending/requests.ts";
import { isManaged } from "./ending/schedule.ts";
import { type LoadSignal, receiveFrame, receiveReport, receiveSignal, type TabFrame } from "./inbox.ts";
import type { CrashCause } from "./state/load.ts";
import type { Denial, Grant, HashedIdentity, JoinRequest, Revocation, RoomRecord, Tab, TabRecord } from "./state/model.ts";
import { policyOf } from "./rooms/policy.ts";
import { reconcile } from "./reconciler/reconcile.ts";
import { addRoom, recallTab, useRoom } from "./state/create.ts";
import { saveSamples, saveSamplesAtHandover } from "./tabs/samples.ts";
import { isTroubled } from "./verdicts/judge.ts";
import { stamped, viewTab } from "./view.ts";
import { type Effect, type JournalEvent, World } from "./state/world.ts";

/** An unsettled command comes with its tab. */
export type Records = {
  rooms: RoomRecord[];
  tabs: TabRecord[];
  commands?: CommandRecord[];
  broadcasts?: BroadcastRecord[];
  tombstones?: Tombstone[];
  /** Among them, any that concern these tabs. */
  revocations?: Revocation[];
  /** For `recover`. Without it, all earlier time counts as time away. */
  away?: AbsenceRecord;
};

const noReplies: readonly Effect[] = [];

/**
 * Verdicts and decisions for every room, with no clock, I/O or randomness of its own.
 * Each input takes `now` on a monotonic clock. Outputs pile up until `takeReplies` and `takeBatch`.
 * Gone tabs and idle rooms leave memory, so the shell must `recall` any that an input may be about.
 */
export class Presence {
  readonly #world: World;

  /** A test passes the `world` in order to look inside it. */
  constructor(now: number, stamp: number, world = new World()) {
    this.#world = world;
    this.tick(now, stamp);
  }

  #step<Result>(now: number, input: (world: World) => Result): Result {
    this.#world.now = now;
    const result = input(this.#world);
    reconcile(this.#world);
    return result;
  }

  #onSocket(socket: number, now: number, input: (world: World, tab: Tab) => void) {
    const tab = this.#world.tabsBySocket.get(socket);
    if (tab?.socket?.id === socket) this.#step(now, (world) => input(world, tab));
  }

  // Time, and the server's own condition

  /** Call it before any tab is known. */
  limitTabs(most: number) {
    this.#world.capacity = new Capacity(most);
  }

  tick(now: number, stamp: number) {
    this.#step(now, (world) => {
      // Follows a wall clock that is set, and not its jitter.
      if (Math.abs(stamp - now - world.stampOffset) > 50) world.stampOffset = stamp - now;
      world.timers.fireUntil(now);
      saveSamples(world);
      forgetOld(world);
    });
  }

  /** Takes over a former writer's tabs. Leaders notice a silent server sooner than others, who get `othersMs`. */
  recover(records: Records, now: number, othersMs = returnMs) {
    this.#step(now, (world) => {
      world.resumedAt = now;
      world.absences.restore(records.away ?? { absences: [], servedUntil: 0 }, now, world.stampOffset);
      for (const room of records.rooms) addRoom(world, room);
      for (const record of records.tabs) {
        const tab = recallTab(world, record);
        // Beats are not stored, so one that was beating may have been heard long after its record's last.
        const { departure, silence, frozenAt } = tab.load;
        if (!departure && !silence && frozenAt === null) tab.silentStamp ??= world.stamp;
        tab.load.awaited = true;
        tab.load.lost = { at: tab.storedWait.lostAt ?? now, code: null };
        // Its deadlines start now, and must not start again with the next writer.
        if (!record.times && (isManaged(tab) || tab.closing || isTroubled(tab.verdict.state))) world.store(tab);
        excuseAbsence(world, tab, tab.home.leader === tab.id ? returnMs : othersMs);
      }
      const accepted = records.commands?.toSorted((a, b) => a.acceptedStamp - b.acceptedStamp);
      for (const record of accepted ?? []) addCommand(world, record);
    });
  }

  recall(found: Records, now: number) {
    this.#step(now, (world) => {
      const records = withoutErased(world, found);
      for (const room of records.rooms) if (!world.rooms.has(room.name)) addRoom(world, room);
      for (const record of records.tabs) {
        if (world.tab(record.room, record.id)) continue;
        const tab = recallTab(world, record);
        const leftMs = world.resumedAt + returnMs - now;
        if (leftMs > 0) excuse(world, tab, leftMs);
        endIfRevoked(world, tab, records.revocations ?? []);
      }
      for (const record of records.commands ?? []) {
        if (!this.knowsCommand(record.room, record.id)) addCommand(world, record);
      }
      for (const record of records.broadcasts ?? [])
        if (!world.broadcasts.has(record.key)) keepBroadcast(world, record);
    });
  }

  /** The server has not run for `forMs`. Call this before any input that was waiting. */
  stalled(forMs: number, now: number) {
    this.#step(now, (world) => {
      world.resumedAt = now;
      if (!world.paused) world.absences.add(now - forMs, now);
      for (const tab of world.tabs()) excuseAbsence(world, tab, Math.min(forMs, returnMs));
    });
  }

  /** The trouble that a pause is for began at `since`, before it was noticed. */
  setPaused(paused: boolean, now: number, since = now) {
    this.#step(now, (world) => {
      if (paused) world.pausedAt = Math.max(since, world.resumedAt);
      else if (world.paused) world.absences.add(world.pausedAt, now);
      world.paused = paused;
      if (!paused) world.resumedAt = now;
      for (const room of world.rooms.values()) world.touchedRooms.add(room);
      for (const tab of world.tabs()) {
        if (!tab.socket) world.touchedTabs.add(tab);
        world.reply(tab, { t: "paused", paused });
        if (paused) continue;
        tab.changedAt = now;
        tab.load.awaited ||= !tab.socket;
        excuseAbsence(world, tab, returnMs);
      }
    });
  }

  /** Before a handover, writes the errors and census samples that are waiting. */
  saveSamples(now: number) {
    this.#step(now, saveSamplesAtHandover);
  }

  /** Journals that observations may have been lost: once for the server, and for the readers of each room in use. */
  gap(data: JournalEvent["data"], now: number) {
    this.#step(now, (world) => {
      world.journal("journal-gap", null, null, data);
      for (const { name, used } of world.rooms.values()) if (used) world.journal("journal-gap", name, null, data);
    });
  }

  /** Journals something that is about the server, not about a room. */
  note(kind: EventKind, data: JournalEvent["data"], now: number) {
    this.#step(now, (world) => world.journal(kind, null, null, data));
  }

  // Tabs

  /** Whether the sender's tab is within its rate, or null if there is no such tab. What it says is heard either way. */
  charge(sender: HashedIdentity & { spareId?: string }, cost: Cost, now: number) {
    const tab = tabFor(this.#world, sender, sender.spareId);
    return tab ? this.#step(now, (world) => charge(world, tab, cost)) : null;
  }

  /** The same for a crash report, which its nonce proves. */
  chargeReport(room: string, id: string, now: number) {
    const tab = this.#world.tab(room, id);
    return tab ? this.#step(now, (world) => charge(world, tab, { requests: 1 })) : null;
  }

  arrive(newcomer: JoinRequest, now: number) {
    this.#step(now, (world) => admit(world, newcomer));
  }

  frame(socket: number, frame: TabFrame, now: number) {
    this.#onSocket(socket, now, (world, tab) => receiveFrame(world, tab, frame));
  }

  /** The page runs these commands, which have been recalled since it said so. */
  stillRunning(socket: number, ids: string[], now: number) {
    this.#onSocket(socket, now, (world, tab) => abortCancelled(world, tab, ids));
  }

  renew(socket: number, grant: Grant, now: number) {
    this.#onSocket(socket, now, (world, tab) => renew(world, tab, grant));
  }

  /** The token that a connected tab sent to renew its own is no good. */
  tokenEnded(socket: number, code: number, reason: string, now: number) {
    this.#onSocket(socket, now, (world, tab) => endToken(world, tab, code, reason));
  }

  pong(socket: number, now: number) {
    this.#onSocket(socket, now, pong);
  }

  closed(socket: number, code: number, reason: string, now: number) {
    this.#step(now, (world) => {
      const tab = world.tabsBySocket.get(socket);
      world.tabsBySocket.delete(socket);
      if (tab?.socket?.id === socket) socketClosed(world, tab, code, reason);
      else if (tab) tab.contenders = tab.contenders.filter(({ greeting }) => greeting?.socket !== socket);
    });
  }

  signal(sender: HashedIdentity, signal: LoadSignal, now: number) {
    return this.#step(now, (world) => receiveSignal(world, sender, signal));
  }

  report(about: Omit<HashedIdentity, "secretHash">, cause: CrashCause, now: number) {
    const tab = this.#world.tab(about.room, about.tab);
    if (tab) this.#step(now, (world) => receiveReport(world, tab, about.load, cause));
  }

  // Callers

  submit(room: string, id: string, order: Order, now: number) {
    return this.#step(now, (world) => submit(world, room, id, order));
  }

  cancel(room: string, id: string, now: number) {
    this.#step(now, (world) => cancel(world, room, id));
  }

  broadcast(key: string, selector: Selector, order: Order, now: number) {
    return this.#step(now, (world) => broadcast(world, key, selector, order));
  }

  hold(room: string, holder: HolderView, now: number) {
    return this.#step(now, (world) => hold(world, room, holder));
  }

  /** A hold has been asked for, and its decision waits for the database. */
  renewing(room: string, holder: string, now: number) {
    this.#step(now, (world) => noteRenewal(world, room, holder));
  }

  release(room: string, holder: string, lease: number, now: number) {
    return this.#step(now, (world) => release(world, room, holder, lease));
  }

  // Operators

  #onTab<Result>(room: string, id: string, now: number, request: (world: World, tab: Tab) => Result) {
    const tab = this.#world.tab(room, id);
    return tab ? this.#step(now, (world) => request(world, tab)) : noSuchTab(room, id);
  }

  close(room: string, id: string, force: boolean, now: number) {
    return this.#onTab(room, id, now, (world, tab) => close(world, tab, force));
  }

  cancelClose(room: string, id: string, now: number) {
    return this.#onTab(room, id, now, restore);
  }

  endRoom(room: string, force: boolean, now: number) {
    return this.#step(now, (world) => endRoom(world, room, force));
  }

  roomEnding(room: string, ids: string[]) {
    return roomEnding(this.#world, room, ids);
  }

  moveLead(room: string, id: string, now: number): Denial | null {
    return this.#onTab(room, id, now, (world, tab): Denial | null => {
      if (tab.home.leader !== id && !isEligible(tab)) {
        const needs = 'a leader must be present or busy, connected, in no dialog, and have "lead" in its token';
        return { code: "conflict", message: `Tab ${id} is ${tab.verdict.state} and cannot lead: ${needs}.` };
      }
      moveLead(world, tab.home, tab, "operator");
      return null;
    });
  }

  setPolicy(name: string, policy: Partial<Policy>, now: number) {
    this.#step(now, (world) => {
      const room = useRoom(world, name);
      room.policy = { ...room.policy, ...policy };
      room.idleAt = null;
      world.changes.rooms.add(room);
      world.touchedRooms.add(room);
      for (const tab of room.tabs.values()) world.touchedTabs.add(tab);
      world.journal("policy-changed", name, null, { policy: policyOf(room) });
    });
  }

  revoke(revocation: Revocation, now: number) {
    this.#step(now, (world) => revoke(world, revocation));
  }

  /** Drops the erasure's target from memory, and keeps it out until `endErasure`. */
  beginErasure(erasure: Erasure, now: number, stored?: { room: string; tabs: string[] }) {
    this.#step(now, (world) => forget(world, erasure, stored));
  }

  endErasure(erasure: Erasure) {
    this.#world.erasures.delete(erasure);
  }

  // Outputs

  isBeingErased(subject: Subject) {
    return isBeingErased(this.#world, subject);
  }

  knows(room: string, tab: string) {
    return this.#world.tab(room, tab) !== undefined;
  }

  knowsCommand(room: string, id: string) {
    return this.#world.rooms.get(room)?.commands.has(id) ?? false;
  }

  /** As it stands, which may not be committed yet. */
  command(room: string, id: string) {
    const command = this.#world.rooms.get(room)?.commands.get(id);
    return command && viewCommand(command);
  }

  /** Whether this load may upload that command's result. */
  awaitsResult(sender: HashedIdentity, id: string) {
    const tab = this.#world.tab(sender.room, sender.tab);
    return tab?.secretHash === sender.secretHash && tab.load.id === sender.load && awaitedFrom(tab, id) !== undefined;
  }

  view(stored: TabRecord, leader: boolean, now: number): TabView {
    return this.#step(now, (world) => viewTab(world, stored, leader));
  }

  awaitedTabs(rooms?: string[]) {
    return awaitedTabs(this.#world, rooms);
  }

  /** The last few samples of its current load, which are not all committed. */
  census(stored: TabRecord) {
    return (this.#world.tab(stored.room, stored.id) ?? stored).load.census.map(stamped);
  }

  /** An idle room leaves memory after its last gone tab has. */
  get roomsInMemory() {
    return this.#world.rooms.size;
  }

  /** What the next writer needs in order to move the deadlines. It holds once all that came before is committed. */
  get away() {
    const { absences, paused, pausedAt, now, stampOffset } = this.#world;
    return absences.record(paused ? pausedAt : now, stampOffset);
  }

  get totals() {
    return this.#world.totals;
  }

  get hasBatch() {
    return !this.#world.changes.empty;
  }

  get waitingEvents() {
    return this.#world.changes.events.length;
  }

  takeReplies(): readonly Effect[] {
    const { replies } = this.#world;
    if (replies.length === 0) return noReplies;
    this.#world.replies = [];
    return replies;
  }

  /** Its records share objects with live tabs: serialise it before the next input. */
  takeBatch() {
    return takeBatch(this.#world);
  }
}
