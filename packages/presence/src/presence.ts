import {
  type Actor,
  type EventKind,
  type Evidence,
  type EvidenceSignal,
  type HolderView,
  type KeeperActionReport,
  type Policy,
  type PolicyChange,
  returnMs,
  type ScreenReport,
  type TabView,
} from "@tabwatch/protocol";
import { receiveCheck } from "./commands/arguments.ts";
import { findList } from "./commands/listing.ts";
import {
  broadcast,
  type ChosenTab,
  cancel,
  cancelUnstarted,
  matchBroadcast,
  openBroadcast,
  type Selector,
  submit,
} from "./commands/orders.ts";
import { abortCancelled, awaitsResult } from "./commands/replies.ts";
import { viewLiveCommand } from "./commands/view.ts";
import { closeTab, endRoom, noSuchTab, readClose, restore, roomEnding } from "./ending/requests.ts";
import { beginErasure } from "./erasure/erase.ts";
import { receiveFrame, type TabFrame } from "./inbox.ts";
import { receiveStacks } from "./incidents/evidence.ts";
import { reconcile } from "./reconciler/reconcile.ts";
import { recall, recover } from "./recovery.ts";
import { requestLead } from "./rooms/election.ts";
import { hold, noteRenewal, release } from "./rooms/holders.ts";
import { reportKeeperAction, reportScreen } from "./rooms/keeper-reports.ts";
import { mute, unmute } from "./rooms/mute.ts";
import { adoptPolicies, retire, setPaired, setPolicy, setPrefixPolicy } from "./rooms/policy.ts";
import type { Effect, JournalEvent, OutboxEvent } from "./state/changes.ts";
import type { Erasure, Subject } from "./state/erasures.ts";
import type { Grant, Revocation } from "./state/grant.ts";
import type { CrashCause } from "./state/load.ts";
import type { Tab } from "./state/model.ts";
import type { ArgumentCheck, ArgumentFault, Order } from "./state/orders.ts";
import type { HashedIdentity, HoldCaller, JoinRequest } from "./state/requests.ts";
import type { SharedState } from "./state/shared.ts";
import { World } from "./state/world.ts";
import { type Records, takeBatch } from "./stored/batch.ts";
import { encodeAbsences } from "./stored/codec.ts";
import type { TabRecord } from "./stored/records.ts";
import { admit } from "./tabs/admission.ts";
import { type Cost, charge, tabFor, throttle } from "./tabs/allowance.ts";
import { pong } from "./tabs/evidence.ts";
import { countReturning } from "./tabs/grace.ts";
import { recordJoin } from "./tabs/joins.ts";
import { saveSamplesAtHandover } from "./tabs/samples.ts";
import { type LoadSignal, receiveEvidenceSignal, receiveReport, receiveSignal } from "./tabs/signals.ts";
import { socketClosed } from "./tabs/socket-close.ts";
import { noteWelcome } from "./tabs/timeouts.ts";
import { endToken, renewToken, revoke, revokeSecrets } from "./tabs/tokens.ts";
import { journalGap, setPaused, stalled, tick } from "./time.ts";
import { none } from "./util/none.ts";
import { stamped } from "./util/stamps.ts";
import { awaitedTabs } from "./verdicts/awaiting.ts";
import { viewTab } from "./view.ts";

const noReplies: readonly Effect[] = [];

/**
 * Verdicts and decisions for every room, with no clock, I/O or randomness of its own.
 * Each input takes `now` on a monotonic clock. Outputs pile up until `takeReplies`, `takeChecks` and `takeBatch`.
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
    if (this.#world.deferred.length > 0) for (const change of this.#world.deferred.splice(0)) change();
    const result = input(this.#world);
    reconcile(this.#world);
    return result;
  }

  #onSocket(socket: number, now: number, input: (world: World, tab: Tab) => void) {
    const tab = this.#world.tabsBySocket.get(socket);
    if (tab?.socket?.id === socket) this.#step(now, (world) => input(world, tab));
  }

  /** Runs one input on behalf of a key or a person. */
  as<Result>(actor: Actor | undefined, input: () => Result) {
    this.#world.actor = actor ?? null;
    try {
      return input();
    } finally {
      this.#world.actor = null;
    }
  }

  // Time, and the server's own condition

  /** Counts its tabs together with those of the process's other cores. Call it before any tab is known. */
  share(shared: SharedState<World>) {
    this.#world.shared = shared;
    shared.cores.add(this.#world);
  }

  /** Gives back its part of the process's limits. */
  stopSharing() {
    const world = this.#world;
    world.shared = world.shared.split(world, world.tabs());
  }

  /** The shell has read all that reached it before `readUntil`. */
  tick(now: number, stamp: number, readUntil = now) {
    this.#world.readUntil = readUntil;
    this.#step(now, (world) => tick(world, stamp));
  }

  /** Takes over a former writer's tabs. Leaders notice a silent server sooner than others, who get `othersMs`. */
  recover(records: Records, now: number, othersMs = returnMs) {
    this.#world.recovering = true;
    this.#step(now, (world) => recover(world, records, othersMs));
    this.#world.recovering = false;
  }

  recall(found: Records, now: number) {
    this.#step(now, (world) => recall(world, found));
  }

  /** The server has not run for `forMs`. Call this before any input that was waiting. */
  stalled(forMs: number, now: number) {
    this.#step(now, (world) => stalled(world, forMs));
  }

  /** The trouble that a pause is for began at `since`, before it was noticed. */
  setPaused(paused: boolean, now: number, since = now) {
    this.#step(now, (world) => setPaused(world, paused, since));
  }

  /** Before a handover, writes the errors and census samples that are waiting. */
  saveSamples(now: number) {
    this.#step(now, saveSamplesAtHandover);
  }

  /** Journals that observations may have been lost: once for the server, and for the readers of each room in use. */
  gap(data: JournalEvent["data"], now: number) {
    this.#step(now, (world) => journalGap(world, data));
  }

  /** Journals something that is about the server, not about a room. */
  note(kind: EventKind, data: JournalEvent["data"], now: number) {
    this.#step(now, (world) => world.journal(kind, null, null, data));
  }

  /** Journals what background jobs have raised, unless it is about something that is being erased. */
  announce(events: OutboxEvent[], now: number) {
    this.#step(now, (world) => {
      for (const { id, kind, room, tab, data } of events) {
        world.changes.outbox.push(id);
        if (room === null || !world.isBeingErased({ room, tabs: tab ? [tab] : [] }))
          world.journal(kind, room, tab, data);
      }
    });
  }

  // Tabs

  /** Whether the sender's tab is within its rate, or null if there is no such tab. What it says is heard either way. */
  charge(sender: HashedIdentity & { spareId?: string }, cost: Cost, now: number) {
    return this.#charge(tabFor(this.#world, sender, sender.spareId), cost, now);
  }

  /** The same for a crash report, which its nonce proves. */
  chargeReport(room: string, id: string, now: number) {
    return this.#charge(this.#world.tab(room, id), { requests: 1 }, now);
  }

  #charge(tab: Tab | undefined, cost: Cost, now: number) {
    if (!tab) return null;
    const within = this.#step(now, (world) => charge(world, tab, cost));
    if (!within) throttle(this.#world, tab);
    return within;
  }

  /** A load is admitted, recorded, and then reconciled. */
  arrive(request: JoinRequest, now: number) {
    this.#step(now, (world) => recordJoin(world, request, admit(world, request)));
  }

  /** The shell has sent this socket its welcome. Until then its silence does not count. */
  welcomed(socket: number, now: number) {
    this.#onSocket(socket, now, noteWelcome);
  }

  frame(socket: number, frame: TabFrame, now: number) {
    this.#onSocket(socket, now, (world, tab) => receiveFrame(world, tab, frame));
  }

  /** The page runs these commands, which have been recalled since it said so. */
  stillRunning(socket: number, ids: string[], now: number) {
    this.#onSocket(socket, now, (world, tab) => abortCancelled(world, tab, ids));
  }

  renew(socket: number, grant: Grant, now: number) {
    this.#onSocket(socket, now, (world, tab) => renewToken(world, tab, grant));
  }

  /** The token that a connected tab sent to renew its own is no good. */
  tokenEnded(socket: number, code: number, reason: string, now: number) {
    this.#onSocket(socket, now, (world, tab) => endToken(world, tab, code, reason));
  }

  pong(socket: number, now: number) {
    this.#onSocket(socket, now, pong);
  }

  closed(socket: number, code: number, reason: string, now: number) {
    this.#step(now, (world) => socketClosed(world, socket, code, reason));
  }

  signal(sender: HashedIdentity, signal: LoadSignal, now: number) {
    return this.#step(now, (world) => receiveSignal(world, sender, signal));
  }

  report(about: Omit<HashedIdentity, "secretHash">, cause: CrashCause, now: number, evidence?: Evidence) {
    const tab = this.#world.tab(about.room, about.tab);
    if (!tab) return;
    const { actor, changes } = this.#world;
    const from = changes.events.length;
    this.#step(now, (world) => receiveReport(world, tab, about.load, cause, evidence));
    // The verdict is the reconciler's, but it rests on the word of whoever reported the crash.
    for (const event of changes.events.slice(from))
      if (actor && event.tab === tab.id && event.state === "crashed") event.data = { ...event.data, actor };
  }

  /** False if the sender is to send it again later. */
  evidence(sender: HashedIdentity, signal: EvidenceSignal, now: number) {
    return this.#step(now, (world) => receiveEvidenceSignal(world, sender, signal));
  }

  /** What a debugger saw `agoMs` ago. Says whether that load was hung then, or gives null if there is no such tab. */
  stacks(about: Omit<HashedIdentity, "secretHash">, stacks: Evidence["stacks"], agoMs: number, now: number) {
    const tab = this.#world.tab(about.room, about.tab);
    return tab ? this.#step(now, (world) => receiveStacks({ world, tab, load: about.load }, stacks, agoMs)) : null;
  }

  // Callers

  submit(room: string, id: string, order: Order, now: number) {
    return this.#step(now, (world) => submit(world, room, id, order));
  }

  cancel(room: string, id: string, now: number) {
    this.#step(now, (world) => cancel(world, room, id));
  }

  cancelUnstarted(room: string, id: string, caller: string, now: number) {
    this.#step(now, (world) => cancelUnstarted(world, room, id, caller));
  }

  /** Answers one of `takeChecks`, which must be given back as it was taken. */
  checked(check: ArgumentCheck, fault: ArgumentFault | null, now: number) {
    this.#step(now, (world) => receiveCheck(world, check, fault));
  }

  broadcast(key: string, to: Selector | ChosenTab[], order: Order, now: number) {
    return this.#step(now, (world) => broadcast(world, key, to, order));
  }

  matchBroadcast(selector: Selector, order: Order) {
    return matchBroadcast(this.#world, selector, order);
  }

  openBroadcast(key: string, tabs: ChosenTab[], order: Order, now: number) {
    return this.#step(now, (world) => openBroadcast(world, key, tabs, order));
  }

  hold(room: string, holder: HolderView, now: number, by?: HoldCaller) {
    return this.#step(now, (world) => hold(world, room, holder, by));
  }

  /** A hold has been asked for, and its decision waits for the database. */
  renewing(room: string, holder: string, now: number, by?: HoldCaller) {
    this.#step(now, (world) => noteRenewal(world, room, holder, by));
  }

  release(room: string, holder: string, generation: number | null, now: number, by?: HoldCaller) {
    return this.#step(now, (world) => release(world, room, holder, generation, by));
  }

  // Operators

  #onTab<Result>(room: string, id: string, now: number, request: (world: World, tab: Tab) => Result) {
    const tab = this.#world.tab(room, id);
    return tab ? this.#step(now, (world) => request(world, tab)) : noSuchTab(room, id);
  }

  close(room: string, id: string, force: boolean, now: number) {
    return this.#onTab(room, id, now, (world, tab) => closeTab(world, tab, force));
  }

  /** A close under the caller's own id. */
  closeAs(room: string, id: string, close: string, force: boolean, now: number) {
    return this.#onTab(room, id, now, (world, tab) => closeTab(world, tab, force, close));
  }

  readClose(room: string, id: string, close: string, now: number) {
    return this.#onTab(room, id, now, (world, tab) => readClose(world, tab, close));
  }

  cancelClose(room: string, id: string, now: number) {
    return this.#onTab(room, id, now, restore);
  }

  /** Leaves any close that came after this one. */
  cancelCloseUpTo(room: string, id: string, close: string, now: number) {
    return this.#onTab(room, id, now, (world, tab) => restore(world, tab, close));
  }

  endRoom(room: string, force: boolean, now: number) {
    return this.#step(now, (world) => endRoom(world, room, force));
  }

  roomEnding(room: string, ids: string[]) {
    return roomEnding(this.#world, room, ids);
  }

  moveLead(room: string, id: string, now: number) {
    return this.#onTab(room, id, now, requestLead);
  }

  setPolicy(room: string, { inherit = [], ...policy }: PolicyChange, now: number) {
    this.#step(now, (world) => setPolicy(world, room, policy, inherit));
  }

  /** Null removes it. Where `expectsUnder` the prefix, the shell must then recall the stored rooms. */
  setPrefixPolicy(prefix: string, policy: Partial<Policy> | null, now: number) {
    this.#step(now, (world) => setPrefixPolicy(world, prefix, policy));
  }

  /** For a shard, which stores no prefix's policy itself. Gives the prefixes that changed. */
  adoptPolicies(stored: ReadonlyMap<string, Partial<Policy>>, now: number) {
    return this.#step(now, (world) => adoptPolicies(world, stored));
  }

  retire(room: string, now: number) {
    this.#step(now, (world) => retire(world, room));
  }

  setPaired(room: string, paired: boolean, now: number) {
    this.#step(now, (world) => setPaired(world, room, paired));
  }

  /** Null ends it. */
  mute(room: string, forMs: number | null, now: number) {
    this.#step(now, (world) => (forMs === null ? unmute(world, world.rooms.get(room)) : mute(world, room, forMs)));
  }

  reportScreen(room: string, id: string, report: ScreenReport, now: number) {
    return this.#onTab(room, id, now, (world, tab) => {
      reportScreen(world, tab, report);
      return null;
    });
  }

  reportKeeperAction(room: string, report: KeeperActionReport, now: number) {
    this.#step(now, (world) => reportKeeperAction(world, room, report));
  }

  revoke(revocation: Revocation, now: number) {
    this.#step(now, (world) => revoke(world, revocation));
  }

  /** `ids` are those of the server's own signing secrets that are revoked. */
  revokeSecrets(ids: string[], now: number) {
    this.#step(now, (world) => revokeSecrets(world, ids));
  }

  /** Drops the erasure's target from memory, and shuts it out until `endErasure`. */
  beginErasure(erasure: Erasure, now: number, stored?: { room: string; tabs: string[] }) {
    this.#step(now, (world) => beginErasure(world, erasure, stored));
  }

  endErasure(erasure: Erasure) {
    this.#world.erasures.delete(erasure);
  }

  // Outputs

  isBeingErased(subject: Subject) {
    return this.#world.isBeingErased(subject);
  }

  knows(room: string, tab: string) {
    return this.#world.tab(room, tab) !== undefined;
  }

  countReturning() {
    return countReturning(this.#world);
  }

  knowsRoom(room: string) {
    return this.#world.rooms.has(room);
  }

  expectsUnder(prefix: string) {
    return this.#world.policies.expectsUnder(prefix);
  }

  knowsCommand(room: string, id: string) {
    return this.#world.command(room, id) !== undefined;
  }

  /** Whether that socket's tab could name a list of handlers by this digest. */
  knowsHandlerList(socket: number, digest: string) {
    const tab = this.#world.tabsBySocket.get(socket);
    return !!tab && !!findList(this.#world, tab, digest);
  }

  orderOf(room: string, id: string) {
    return this.#world.command(room, id)?.order;
  }

  receiptOf(broadcast: string) {
    return this.#world.broadcasts.get(broadcast)?.receipt;
  }

  /** As it stands, which may not be committed yet. */
  command(room: string, id: string) {
    const command = this.#world.command(room, id);
    return command && viewLiveCommand(command);
  }

  /** Whether this load may upload that command's result. */
  awaitsResult(sender: HashedIdentity, id: string) {
    return awaitsResult(this.#world, sender, id);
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
    return encodeAbsences(this.#world);
  }

  get totals() {
    return this.#world.totals;
  }

  get hasBatch() {
    return !this.#world.changes.empty;
  }

  get urgency() {
    return this.#world.changes.urgency;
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

  takeChecks(): readonly ArgumentCheck[] {
    const { checks } = this.#world;
    return checks.length === 0 ? none : checks.splice(0);
  }

  /** Its records share objects with live tabs: serialise it before the next input. */
  takeBatch() {
    return takeBatch(this.#world);
  }
}
