import {
  type AbsenceRecord,
  type Effect,
  type Erasure,
  isRevoked,
  Presence,
  type Records,
  type Revocation,
} from "@tabwatch/presence";
import { type CommandView, leaseTrustMs, lingerMs } from "@tabwatch/protocol";
import { ApiError, notWriter } from "../base/api-error.ts";
import { log } from "../base/log.ts";
import type { Metrics } from "../base/metrics.ts";
import type { Database } from "../db/database.ts";
import { predatesErasure } from "../db/tombstones.ts";
import { Journal } from "./journal.ts";
import { Outcomes } from "./outcomes.ts";
import { Recaller, type Wanted } from "./recall.ts";

const tickMs = 25;
/** A gap this long between two ticks means that the process was not running. */
const stallMs = 750;
/** How much longer a caller whose wait is over waits for the commit of what it would be told. */
const lastLookMs = 500;

export type EngineParts = {
  journalDatabase: Database;
  recallDatabase: Database;
  maxTabs: number;
  metrics: Metrics;
  carryOut(effect: Effect): void;
  committed(seq: number): void;
  broken(why: string): void;
};

const commitUnknown = () =>
  new ApiError(
    503,
    "outcome-unknown",
    "The writer lost its database or its lease before this was known to be committed.",
  );

const ignore = () => {};

const beingErased = () => new ApiError(503, "not-ready", "This is being erased. Try again in a moment.");

/** The presence core with its clock and its journal, for one tenure of the lease. */
export class Engine {
  readonly #presence = new Presence(performance.now(), Date.now());
  readonly fence: number;
  readonly #journal: Journal;
  readonly #recaller: Recaller;
  readonly #outcomes = new Outcomes();
  readonly #ticker = setInterval(() => this.#tick(), tickMs);
  /** Revocations that a look-up under way may have missed. */
  readonly #freshRevocations = new Set<Revocation>();
  #ranAt = performance.now();
  /** The latest tick before which all is committed. */
  #served: { at: number; away?: AbsenceRecord } = { at: performance.now() };
  #awaitsCommit = false;
  #paused = false;
  #ending = false;
  #broken = false;

  constructor(
    private readonly parts: EngineParts,
    start: { fence: number; seq: number },
    /** The writer moves this on with each renewal of the lease. */
    public trustedUntil: number,
  ) {
    this.fence = start.fence;
    this.#presence.limitTabs(parts.maxTabs);
    this.#recaller = new Recaller(parts.recallDatabase, (records: Records) => {
      const revocations = [...(records.revocations ?? []), ...this.#freshRevocations];
      this.step((presence, now) => presence.recall({ ...records, revocations }, now));
    });
    this.#journal = new Journal(
      parts.journalDatabase,
      this.#presence,
      start,
      {
        committed: (seq, { effects, settled }) => {
          for (const command of settled) this.#outcomes.announce(command);
          for (const effect of effects) parts.carryOut(effect);
          parts.committed(seq);
        },
        broken: (why) => this.#break(why),
      },
      parts.metrics,
    );
  }

  /** Whether it may decide. The answer is for this instant, not for the last tick. */
  get ready() {
    return !this.#mustPause(performance.now());
  }

  get totals() {
    return this.#presence.totals;
  }

  get backlog() {
    return this.#journal.backlog;
  }

  get committedBatch() {
    return this.#journal.committedBatch;
  }

  /** Never ahead of the journal, or a hold whose renewals were lost would run out with the next writer. */
  get away() {
    return this.#served.away;
  }

  #tick() {
    this.tell((presence, now) => presence.tick(now, Date.now()));
    if (this.#awaitsCommit || this.#broken) return;
    this.#awaitsCommit = true;
    const served = { at: this.#ranAt, away: this.#presence.away };
    this.#journal
      .committed()
      .then(() => {
        this.#served = served;
      }, ignore)
      .finally(() => {
        this.#awaitsCommit = false;
      });
  }

  /** When it last worked for certain, which is before a pause is noticed. */
  #troubleSince(now: number) {
    return Math.min(this.#served.at, now >= this.trustedUntil ? this.trustedUntil - leaseTrustMs : now);
  }

  #mustPause(now: number) {
    return this.#ending || now >= this.trustedUntil || this.#journal.isBehind(now);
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

  /** A step for a timer or an event, where a throw would reach no caller and so end the process. */
  tell(input: (presence: Presence, now: number) => void) {
    if (this.#broken) return;
    try {
      this.step(input);
    } catch (error) {
      log.bug("the core", error);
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
    const now = performance.now();
    if (now - this.#ranAt > stallMs) presence.stalled(now - this.#ranAt, now);
    this.#ranAt = now;
    if (this.#mustPause(now) !== this.#paused) {
      this.#paused = !this.#paused;
      presence.setPaused(this.#paused, now, this.#troubleSince(now));
      if (this.#paused && !this.#ending) this.#journal.dismissWaiters(commitUnknown());
      // Their callers ask again, and may find another writer.
      if (this.#paused) this.#outcomes.dismiss();
    }
    const result = input(presence, now);
    for (const reply of presence.takeReplies()) if (!this.#ending) this.parts.carryOut(reply);
    this.#journal.notice(now);
    return result;
  }

  /** Brings a room and some of its tabs into memory. Resolves to whether the grant, if any, is revoked. */
  async recall(wanted: Wanted) {
    const { revocations, erasures } = await this.#recaller.recall(wanted);
    const { room, grant } = wanted;
    const hits = (revocation: Revocation) => !!grant && revocation.room === room && isRevoked(grant, revocation);
    const erased = !!grant && predatesErasure(erasures, room, grant);
    return erased || revocations.some(hits) || this.#freshRevocations.values().some(hits);
  }

  /**
   * Makes a decision, and resolves to its result once it is committed.
   * The result may hold promises from `outcomeOf`, which then cannot miss what follows.
   */
  async decide<Result>(wanted: Wanted, decision: (presence: Presence, now: number) => Result) {
    await this.recall(wanted);
    const result = this.step((presence, now) => {
      if (this.#paused) throw notWriter();
      if (presence.isBeingErased(wanted)) throw beingErased();
      return decision(presence, now);
    });
    await this.#journal.committed();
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

  revoke(target: Omit<Revocation, "stamp">) {
    const user = target.by === "user" ? target.subject : undefined;
    return this.decide({ room: target.room, user }, (presence, now) => {
      const revocation = { ...target, stamp: Date.now() };
      this.#freshRevocations.add(revocation);
      setTimeout(() => this.#freshRevocations.delete(revocation), lingerMs).unref();
      presence.revoke(revocation, now);
    });
  }

  /** Once this resolves, the journal has written its last of what the core dropped. */
  forget(erasure: Erasure, stored?: { room: string; tabs: string[] }) {
    return this.decide({ room: "" }, (presence, now) => presence.beginErasure(erasure, now, stored));
  }

  /** Look-ups take turns, so after this one none is under way that may have read what was erased. */
  endErasure(erasure: Erasure) {
    return this.decide({ room: "" }, (presence) => presence.endErasure(erasure));
  }

  committed() {
    return this.ready ? this.#journal.committed() : Promise.reject(notWriter());
  }

  /** Decides nothing from now on, but still records what it is told. */
  stopDeciding() {
    this.#ending = true;
    clearInterval(this.#ticker);
    this.#outcomes.dismiss();
  }

  /** Resolves to whether all is committed. */
  async flush(withinMs: number) {
    if (this.#broken) return false;
    const committed = this.#journal.committed().then(() => true);
    return Promise.race([committed.catch(() => false), Bun.sleep(withinMs).then(() => false)]);
  }

  close() {
    this.stopDeciding();
    this.#journal.close();
    this.#journal.dismissWaiters(commitUnknown());
  }
}
