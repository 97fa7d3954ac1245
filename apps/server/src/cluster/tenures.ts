// The leases that this process holds: how one is taken, renewed and given up. writer.ts decides when.
import type { Outage } from "../base/log.ts";
import type { Rooms } from "../db/shards.ts";
import type { Engine } from "../engine/engine.ts";
import { outOfTurn } from "../engine/journal.ts";
import type { Store } from "../engine/store.ts";
import { type Held, type LeaseState, type Leases, mayBeFrozen } from "./lease.ts";
import { LostWrites } from "./lost-writes.ts";
import { roleOf, type Taking, Tenure, type TenureParts } from "./tenure.ts";

export type TenuresParts = Omit<TenureParts, "store" | "committed"> & {
  leases: Leases;
  storeOf(rooms: Rooms): Store;
  outage: Outage;
  /** The journal is committed up to here, by this process or another. */
  journalAt(seq: number): void;
  /** With no engine if the tenure has ended first. */
  recovered(engine: Engine | undefined): void;
};

export class Tenures {
  readonly #held = new Map<Rooms, Tenure>();
  readonly #resigning = new Set<Promise<void>>();
  readonly #lostWrites = new LostWrites();
  /** The furthest that this process has known the journal to reach. */
  #reachedSeq = 0;
  /** Counts the leases that it has let go of. */
  #released = 0;

  constructor(private readonly parts: TenuresParts) {}

  get(rooms: Rooms) {
    return this.#held.get(rooms);
  }

  has(rooms: Rooms) {
    return this.#held.has(rooms);
  }

  get size() {
    return this.#held.size;
  }

  get all() {
    return [...this.#held.values()];
  }

  /** The resignations that are under way. */
  get resigning() {
    return [...this.#resigning];
  }

  #holds(tenure: Tenure) {
    return this.#held.get(tenure.rooms) === tenure;
  }

  #journalAt(seq: number) {
    this.#reachedSeq = Math.max(this.#reachedSeq, seq);
    this.parts.journalAt(seq);
  }

  /** Reads all leases. Null if it has let go of one meanwhile, since the answer is then out of date. */
  async look() {
    const [released, reachedSeq] = [this.#released, this.#reachedSeq];
    const state = await this.parts.leases.read();
    this.#journalAt(state.seq);
    this.#lostWrites.saw(state, reachedSeq);
    return released === this.#released ? state : null;
  }

  /** Resolves to the rooms whose leases it got. Their engines start later, and renewals go on however long that takes. */
  async take(wanted: LeaseState[]) {
    const askedAt = this.parts.clock.now();
    const claims = wanted.map((seen) => ({ seen, frozen: mayBeFrozen(seen, this.parts.id) }));
    const answers = await this.parts.leases.take(claims, this.#reachedSeq);
    return claims.flatMap(({ seen: former, frozen }, index) => {
      const taken = answers[index];
      return taken
        ? this.#begin({ ...taken, former, askedAt, frozen, lostWrites: this.#lostWrites.under(former) })
        : [];
    });
  }

  #begin(taking: Taking) {
    const { rooms } = taking.former;
    const { storeOf, recovered } = this.parts;
    const parts = { ...this.parts, store: storeOf(rooms), committed: (seq: number) => this.#journalAt(seq) };
    const tenure: Tenure = new Tenure(parts, taking, (why) => {
      if (why === outOfTurn) this.#lostWrites.refused(rooms, tenure.fence);
      this.abandon(tenure, why);
    });
    this.#held.set(rooms, tenure);
    void tenure.recover().then((engine) => recovered(engine ?? undefined));
    return rooms;
  }

  /** Abandons the leases that it has lost. `member` is as for `Leases.renew`. */
  async renew(member?: { available: boolean }) {
    const tenures = this.all;
    const askedAt = this.parts.clock.now();
    const held = tenures.map(({ held, engine }) => ({ ...held, committedBatch: engine?.committedBatch ?? 0 }));
    const renewals = await this.parts.leases.renew(held, member);
    for (const [index, { renewed, lostWrites, handoverTo }] of renewals.entries()) {
      const tenure = tenures[index] as Tenure;
      if (!this.#holds(tenure)) continue;
      if (lostWrites) this.#lostWrites.refused(tenure.rooms, tenure.fence);
      if (lostWrites) this.abandon(tenure, "the database has lost writes that it had acknowledged");
      else if (!renewed) this.abandon(tenure, "another process has taken the lease");
      else tenure.renewed(askedAt);
      if (handoverTo !== null && tenure.rooms === "all") await this.handOver(tenure, handoverTo);
    }
  }

  abandon(tenure: Tenure, why: string) {
    if (!this.#holds(tenure)) return;
    this.parts.log.warn(`No longer ${roleOf(tenure.rooms)}: ${why}.`, { fence: tenure.fence, reason: why });
    this.#held.delete(tenure.rooms);
    tenure.abandon();
  }

  async handOver(tenure: Tenure, to: string) {
    if (tenure.ending) return;
    this.parts.log.info(`Handing the lease over to ${to}.`, { fence: tenure.fence, to });
    await this.resign(tenure);
  }

  resign(tenure: Tenure, release = (held: Held) => this.parts.leases.release(held)) {
    if (tenure.ending) return;
    const resigning = (async () => {
      const flushed = await tenure.resign();
      // A lease that is not released tells the next writer to journal a gap.
      if (flushed) await release(tenure.held).catch((error: Error) => this.parts.outage.fail(error));
      if (this.#holds(tenure)) this.#held.delete(tenure.rooms);
      this.#released++;
    })().finally(() => this.#resigning.delete(resigning));
    this.#resigning.add(resigning);
    return resigning;
  }
}
