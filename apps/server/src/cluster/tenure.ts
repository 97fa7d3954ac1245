// One lease from when this process takes it until it lets go, and the engine that runs meanwhile.
import type { Effect } from "@tabwatch/presence";
import { leaseTrustMs, returnMs, silentSocketMs } from "@tabwatch/protocol";
import { DatabaseError } from "../db/failures.ts";
import type { Rooms } from "../db/shards.ts";
import { Engine, type EngineParts } from "../engine/engine.ts";
import { awayUnnoted, type Held, type LeaseState, type Taken } from "./lease.ts";

const flushMs = 2000;

export type TenureParts = Omit<EngineParts, "broken" | "rooms"> & {
  id: string;
  carryOut(effect: Effect): void;
  /** Closes that engine's sockets with 1012. */
  closeSockets(engine: Engine): Promise<void>;
};

export type Taking = Taken & {
  former: LeaseState;
  /** When the lease was asked for. */
  askedAt: number;
  /** The former holder may be frozen. */
  frozen: boolean;
  /** The journal was shorter than this process had known it. */
  lostWrites: boolean;
};

const gapReasons = {
  unclean: "The former writer did not hand over, so what it saw last and had not acknowledged may be lost.",
  lostWrites: "The database has lost writes that it had acknowledged, as in a failover to a replica that lagged.",
};

export function roleOf(rooms: Rooms) {
  if (typeof rooms === "number") return `the writer of shard ${rooms}`;
  return rooms === "all" ? "the writer" : "the coordinator";
}

export class Tenure {
  readonly rooms: Rooms;
  readonly fence: number;
  /** Null while it recovers. */
  engine: Engine | null = null;
  /** It is being given up, or is over. */
  ending = false;
  #trustedUntil: number;
  /** Until when tabs may still be on their way from a frozen writer, which need not be the former one. */
  readonly #frozenSocketsUntil: number;

  constructor(
    private readonly parts: TenureParts,
    private readonly taking: Taking,
    /** The engine cannot go on. */
    private readonly broken: (why: string) => void,
  ) {
    const { former, fence, askedAt, frozen, away } = taking;
    this.rooms = former.rooms;
    this.fence = fence;
    this.#trustedUntil = askedAt + leaseTrustMs;
    this.#frozenSocketsUntil = frozen || away?.mayHoldSockets ? askedAt + silentSocketMs + returnMs : -Infinity;
  }

  /** Whether the former holder committed all that it had. */
  get clean() {
    return this.taking.former.holder === null && !this.taking.lostWrites;
  }

  /** A lease that was not handed over cannot be released before an engine has journaled the gap. */
  get mayResign() {
    return this.engine !== null || this.clean;
  }

  get #formerAway() {
    return this.taking.away ?? awayUnnoted(this.taking.former);
  }

  /** The lease, with what the next holder is to know. */
  get held(): Held {
    const away = this.engine?.away ?? this.#formerAway;
    const mayHoldSockets = this.parts.clock.now() < this.#frozenSocketsUntil;
    const { rooms, fence, returningTabs } = this;
    return { rooms, fence, away: mayHoldSockets ? { ...away, mayHoldSockets } : away, returningTabs };
  }

  /** Undefined while it recovers, and for a lease that is no shard's. */
  get returningTabs() {
    if (typeof this.rooms !== "number") return undefined;
    return this.ending ? this.engine?.totals.openTabCount : this.engine?.countReturning();
  }

  /** Resolves to the engine, unless the tenure has ended meanwhile. */
  async recover() {
    const records = await this.parts.store.recover().catch((error) => {
      if (error instanceof DatabaseError) return error;
      throw error;
    });
    if (this.ending) return;
    if (records instanceof DatabaseError) return this.broken(`recovery failed (${records.message})`);

    const { rooms, fence, clean, parts } = this;
    const { former, lostWrites } = this.taking;
    const engine = new Engine({ ...parts, rooms, broken: this.broken }, fence, this.#trustedUntil);
    const because = gapReasons[lostWrites ? "lostWrites" : "unclean"];
    // The coordinator observes nothing, so it can lose only what the database loses.
    const whole = rooms === "none" ? !lostWrites : clean;
    engine.recover(records, {
      writer: parts.id,
      away: this.#formerAway,
      gap: whole ? null : { since: new Date(former.renewedAt).toISOString(), because },
      mayHoldSockets: this.#frozenSocketsUntil > -Infinity,
    });
    this.engine = engine;
    const tabs = records.tabs.length;
    parts.log.info(`This process is ${roleOf(rooms)} (fence ${fence}, ${tabs} tabs restored).`, { fence, tabs, clean });
    return engine;
  }

  /** Counted from before the query, so that a slow answer cannot stretch the lease. */
  renewed(askedAt: number) {
    this.#trustedUntil = askedAt + leaseTrustMs;
    if (!this.engine) return;
    // A lapse that no tick has seen yet must still reach the core.
    this.engine.tell(() => {});
    this.engine.trustedUntil = this.#trustedUntil;
  }

  abandon() {
    this.ending = true;
    this.engine?.close();
    if (this.engine) void this.parts.closeSockets(this.engine);
  }

  /** Stops the engine in good order. Resolves to whether all is committed. */
  async resign() {
    this.ending = true;
    const { engine } = this;
    if (!engine) return this.clean;
    engine.stopDeciding();
    await this.parts.closeSockets(engine);
    engine.tell((presence, now) => presence.saveSamples(now));
    const flushed = await engine.flush(flushMs);
    engine.close();
    return flushed;
  }
}
