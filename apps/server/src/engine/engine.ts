// The engine runs the presence core for as long as this process holds a lease. It gives the core its inputs and the
// time, and tells tabs and callers of a change only once that change is committed.
//
// - `step` gives the core one input. `decide` first recalls the records that it needs, and then waits for the commit.
// - journal.ts writes the core's batches in order, and retries them. commit-pace.ts says when one is due.
// - siblings.ts is what the engines of one process share.
// - expected-rooms.ts recalls the stored rooms in which a prefix expects tabs.
// - outcomes.ts holds the callers that wait for a command's outcome.
// - store.ts is all that the engine needs of a database, and postgres/ implements it.

import {
  type AbsenceRecord,
  type ArgumentCheck,
  type ArgumentFault,
  type Effect,
  type Erasure,
  isRevoked,
  Presence,
  type Revocation,
} from "@tabwatch/presence";
import {
  type Actor,
  type CommandView,
  leaseTrustMs,
  lingerMs,
  type Policy,
  returnMs,
  silentSocketMs,
  stallMs,
  withTimeout,
} from "@tabwatch/protocol";
import { ApiError, notWriter } from "../base/api-error.ts";
import { batchLoader } from "../base/batch-loader.ts";
import { type Clock, laterOn } from "../base/clock.ts";
import { includesRoom, type Rooms } from "../db/shards.ts";
import { predatesErasure } from "../db/tombstones.ts";
import { ExpectedRooms } from "./expected-rooms.ts";
import { Journal, type JournalParts, type Patience } from "./journal.ts";
import { Outcomes } from "./outcomes.ts";
import type { Recovered, Wanted } from "./store.ts";

/** When a caller's wait for an outcome is over, it waits this much longer for the command's latest state to commit. */
const lastLookMs = 500;

export type CheckArgs = (
  schemaJson: string,
  argsJson: string | undefined,
  from: { room: string; tab: string },
) => Promise<ArgumentFault | null>;

export type EngineParts = JournalParts & {
  rooms: Rooms;
  checkArgs: CheckArgs;
  carryOut(effect: Effect): void;
  committed(seq: number): void;
  incidentsQueued?(): void;
  broken(why: string): void;
};

/** What a new writer knows of the one before it. */
export type Takeover = {
  /** The new writer's id. */
  writer: string;
  away: AbsenceRecord;
  /** Null after a clean handover. Otherwise the journal may lack what happened since then. */
  gap: { since: string; because: string } | null;
  /** The former writer may be frozen, with its sockets still open. */
  mayHoldSockets: boolean;
};

const commitUnknown = () =>
  new ApiError(
    503,
    "outcome-unknown",
    "The writer lost its database or its lease before this was known to be committed.",
  );

const ignore = () => {};

const beingErased = () => new ApiError(503, "not-ready", "This is being erased. Try again in a moment.");

export class Engine {
  readonly #clock: Clock;
  readonly #presence: Presence;
  readonly rooms: Rooms;
  readonly #journal: Journal;
  readonly #outcomes: Outcomes;
  readonly #expectedRooms: ExpectedRooms;
  readonly #stopTicks: () => void;
  /** Revocations that a look-up under way may have missed. */
  readonly #freshRevocations = new Set<Revocation>();
  #ranAt: number;
  /** The latest tick whose changes, and all earlier ones, are committed. */
  #served: { at: number; away?: AbsenceRecord };
  #awaitsCommit = false;
  #paused = false;
  #stopping = false;
  #broken = false;
  erasuresEnded = 0;

  constructor(
    private readonly parts: EngineParts,
    readonly fence: number,
    /** The writer moves this on with each renewal of the lease. */
    public trustedUntil: number,
  ) {
    const { clock } = parts;
    this.#clock = clock;
    this.rooms = parts.rooms;
    this.#ranAt = clock.now();
    this.#served = { at: this.#ranAt };
    this.#presence = new Presence(this.#ranAt, clock.wallTime());
    this.#presence.share(parts.siblings.cores);
    this.#outcomes = new Outcomes(clock);
    this.#expectedRooms = new ExpectedRooms(parts, (rooms) => this.#recallRooms(rooms));
    this.#stopTicks = parts.siblings.onTick(() => this.#tick());
    this.#journal = new Journal(parts, this.#presence, fence, {
      committed: (seq, { effects, settled, hasIncidents }) => {
        for (const command of settled) this.#outcomes.announce(command);
        for (const effect of effects) this.#carryOut(effect);
        parts.committed(seq);
        if (hasIncidents) parts.incidentsQueued?.();
      },
      broken: (why) => this.#break(why),
    });
  }

  /** The first input: what `Store.recover` has read. */
  recover(records: Recovered, { writer, away, gap, mayHoldSockets }: Takeover) {
    // A tab that does not lead takes a while to notice a frozen server, so tabs get that much longer to return.
    const graceMs = returnMs + (mayHoldSockets ? silentSocketMs : 0);
    const { rooms, fence } = this;
    const shard = typeof rooms === "number" ? { shard: rooms } : {};
    this.step((presence, now) => {
      if (rooms !== "none") presence.note("writer-changed", { fence, writer, clean: !gap, ...shard }, now);
      presence.recover({ ...records, away }, now, graceMs);
      if (gap) presence.gap({ ...gap, ...shard }, now);
    });
    if (records.othersMonitored) this.#expectedRooms.add("monitored");
    for (const { prefix, policy } of records.policies ?? []) if (policy.expect) this.#recallExpected(prefix);
  }

  /** Whether it may decide. The answer is for this instant, not for the last tick. */
  get ready() {
    return !this.#mustPause(this.#clock.now());
  }

  /** It decides nothing more, since its lease is passing on. */
  get stopping() {
    return this.#stopping;
  }

  has(room: string) {
    return includesRoom(this.rooms, room);
  }

  get clock() {
    return this.parts.clock;
  }

  get totals() {
    return this.#presence.totals;
  }

  countReturning() {
    return this.#presence.countReturning();
  }

  get backlog() {
    return this.#journal.backlog;
  }

  get committedBatch() {
    return this.#journal.committedBatch;
  }

  /**
   * The times when no writer served, as of the last commit. If this ran ahead of the journal, the next writer could
   * expire a hold whose renewals were lost.
   */
  get away() {
    return this.#served.away;
  }

  #carryOut(effect: Effect) {
    this.parts.carryOut(effect);
    if (effect.kind === "send" && effect.frame.t === "welcome")
      this.tell((presence, now) => presence.welcomed(effect.socket, now));
  }

  #tick() {
    // A renewal's answer waits in line with the tabs' messages, so all that came before it was asked for has been read.
    const readUntil = this.trustedUntil - leaseTrustMs;
    this.tell((presence, now) => presence.tick(now, this.#clock.wallTime(), readUntil));
    if (this.#awaitsCommit || this.#broken) return;
    this.#awaitsCommit = true;
    const served = { at: this.#ranAt, away: this.#presence.away };
    this.#journal
      .committed({ patient: true })
      .then(() => {
        this.#served = served;
      }, ignore)
      .finally(() => {
        this.#awaitsCommit = false;
      });
  }

  /** When the engine last worked for certain. A pause is noticed only some time after that. */
  #troubleSince(now: number) {
    return Math.min(this.#served.at, now >= this.trustedUntil ? this.trustedUntil - leaseTrustMs : now);
  }

  #mustPause(now: number) {
    return this.#stopping || now >= this.trustedUntil || this.#journal.isBehind(now);
  }

  /** Whether the journal has room for a message, which then counts against it. */
  takesBytes(bytes: number, mayRefuse: boolean) {
    return this.#journal.takesBytes(bytes, mayRefuse);
  }

  /** Gives the core an input. An `ApiError` is how an input refuses, before it has changed anything. */
  step<Result>(input: (presence: Presence, now: number) => Result): Result {
    try {
      return this.#step(input);
    } catch (error) {
      if (error instanceof ApiError) throw error;
      // The core may hold half a change, so nothing more of it is written, and the next writer reads what is stored.
      this.#break("an internal error stopped the core");
      throw error;
    }
  }

  /** Like `step`, but logs a throw. It is for timers and events, where an uncaught error would end the process. */
  tell(input: (presence: Presence, now: number) => void) {
    if (this.#broken) return;
    try {
      this.step(input);
    } catch (error) {
      this.parts.log.bug("the core", error);
    }
  }

  #break(why: string) {
    this.#broken = true;
    this.close();
    this.parts.broken(why);
  }

  /** First tells the core of any stall or lapse. */
  #step<Result>(input: (presence: Presence, now: number) => Result): Result {
    const presence = this.#presence;
    const now = this.#clock.now();
    if (now - this.#ranAt > stallMs) presence.stalled(now - this.#ranAt, now);
    this.#ranAt = now;
    if (this.#mustPause(now) !== this.#paused) {
      this.#paused = !this.#paused;
      presence.setPaused(this.#paused, now, this.#troubleSince(now));
      if (this.#paused && !this.#stopping) this.#journal.dismissWaiters(commitUnknown());
      // Their callers ask again, and may find another writer.
      if (this.#paused) this.#outcomes.dismiss();
    }
    const result = input(presence, now);
    for (const reply of presence.takeReplies()) if (!this.#stopping) this.parts.carryOut(reply);
    for (const check of presence.takeChecks()) if (!this.#stopping) this.#check(check);
    this.#journal.notice(now);
    return result;
  }

  /** A check that fails leaves its command to expire. */
  #check(check: ArgumentCheck) {
    this.parts.checkArgs(check.schemaJson, check.argsJson, check).then(
      (fault) => this.#stopping || this.tell((presence, now) => presence.checked(check, fault, now)),
      (error) => this.parts.log.bug("the check of a command's args", error),
    );
  }

  readonly #recallBatch = batchLoader(async (wanted: Wanted[]) => {
    const recalled = await this.parts.store.recall(wanted);
    const revocations = [...recalled.revocations, ...this.#freshRevocations];
    this.step((presence, now) => presence.recall({ ...recalled, revocations }, now));
    return recalled;
  });

  /** Brings a room and some of its tabs into memory. Resolves to whether the grant, if any, is revoked. */
  async recall(wanted: Wanted) {
    // Two engines would then write the room.
    if (wanted.room !== "" && !this.has(wanted.room)) throw new Error("an engine was asked for another shard's room");
    const { revocations, erasures } = await this.#recallBatch(wanted);
    const { room, grant } = wanted;
    const hits = (revocation: Revocation) => !!grant && revocation.room === room && isRevoked(grant, revocation);
    const erased = !!grant && predatesErasure(erasures, room, grant);
    return erased || revocations.some(hits) || this.#freshRevocations.values().some(hits);
  }

  async #recallRooms(rooms: string[]) {
    // A flood of rooms must not add to a journal that is behind.
    await this.committed();
    const stored = rooms.filter((room) => !this.#presence.knowsRoom(room));
    await Promise.all(stored.map((room) => this.recall({ room })));
  }

  /**
   * Makes a decision, and resolves to its result once it is committed.
   * The result may hold promises from `outcomeOf`, which then cannot miss what follows.
   * The events that it causes name the `actor`.
   */
  async decide<Result>(
    wanted: Wanted,
    decision: (presence: Presence, now: number) => Result,
    actor?: Actor,
    wait?: Patience,
  ) {
    await this.recall(wanted);
    const result = this.step((presence, now) => {
      if (this.#paused) throw notWriter();
      if (presence.isBeingErased(wanted)) throw beingErased();
      return presence.as(actor, () => decision(presence, now));
    });
    await this.#journal.committed(wait);
    return result;
  }

  /** Call it inside a decision. Gives the command once it is settled, or as it stands after `waitMs` or in a drain. */
  outcomeOf(room: string, id: string, waitMs: number): Promise<CommandView> | undefined {
    const command = this.#presence.command(room, id);
    if (!command) return;
    if (command.outcome !== "pending" || waitMs === 0) return Promise.resolve(command);
    return this.#outcomes.wait(command, waitMs).then((settled) => settled ?? this.#latestOf(command));
  }

  /** Memory may be ahead, with a start or an outcome that never lands, so it is told only once it is committed. */
  async #latestOf(earlier: CommandView) {
    const latest = this.#presence.command(earlier.room, earlier.id);
    if (latest && (await this.flush(lastLookMs))) return latest;
    return { ...earlier, because: "What has become of it is not known to be committed. Ask again." };
  }

  /** Reads what came of an earlier decision, and resolves to that once it is committed. */
  async report<Result>(read: (presence: Presence) => Result) {
    if (!this.ready) throw commitUnknown();
    const result = this.step(read);
    await this.#journal.committed();
    return result;
  }

  /** Null removes it. */
  setPrefixPolicy(prefix: string, policy: Partial<Policy> | null, actor?: Actor) {
    return this.decide(
      { room: "" },
      (presence, now) => {
        presence.setPrefixPolicy(prefix, policy, now);
        this.#recallExpected(prefix);
      },
      actor,
    );
  }

  /** A shard takes over the policies that the coordinator has stored. */
  adoptPolicies(stored: ReadonlyMap<string, Partial<Policy>>) {
    for (const prefix of this.step((presence, now) => presence.adoptPolicies(stored, now)))
      this.#recallExpected(prefix);
  }

  #recallExpected(prefix: string) {
    if (this.rooms !== "none" && this.#presence.expectsUnder(prefix)) this.#expectedRooms.add({ prefix });
  }

  revoke(target: Omit<Revocation, "stamp">, actor?: Actor) {
    const user = target.by === "user" ? target.subject : undefined;
    return this.decide(
      { room: target.room, user },
      (presence, now) => {
        const revocation = { ...target, stamp: this.#clock.wallTime() };
        this.#freshRevocations.add(revocation);
        this.#clock.setTimeout(() => this.#freshRevocations.delete(revocation), lingerMs).unref();
        presence.revoke(revocation, now);
      },
      actor,
    );
  }

  /** Once this resolves, the journal writes nothing more about what the core has dropped. */
  beginErasure(erasure: Erasure, stored?: { room: string; tabs: string[] }) {
    return this.decide({ room: "" }, (presence, now) => presence.beginErasure(erasure, now, stored));
  }

  /** Look-ups take turns, so after this one none is under way that may have read what was erased. */
  endErasure(erasure: Erasure) {
    return this.decide({ room: "" }, (presence) => {
      this.erasuresEnded++;
      presence.endErasure(erasure);
    });
  }

  committed(wait?: Patience) {
    return this.ready ? this.#journal.committed(wait) : Promise.reject(notWriter());
  }

  /** Decides nothing from now on, but still records what it is told. */
  stopDeciding() {
    if (!this.#stopping) this.#presence.stopSharing();
    this.#stopping = true;
    this.#stopTicks();
    this.#journal.stopGathering();
    this.#expectedRooms.stop();
    this.#outcomes.dismiss();
  }

  /** Resolves to whether all is committed. */
  async flush(withinMs: number) {
    if (this.#broken) return false;
    const committed = this.#journal.committed().then(() => true);
    return withTimeout(
      committed.catch(() => false),
      withinMs,
      () => false,
      laterOn(this.#clock),
    );
  }

  close() {
    this.#journal.close();
    this.stopDeciding();
    this.#journal.dismissWaiters(commitUnknown());
  }
}
