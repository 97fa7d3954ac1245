// The leases and the members in memory, by the same rules as postgres-leases.ts and membership.ts. A method is one statement.
import { leaseMs, membershipRenewMs } from "@tabwatch/protocol";
import { allShards, type Rooms } from "../../db/shards.ts";
import type { MemoryStore } from "../../engine/testing/memory-store.ts";
import {
  type Away,
  awayUnnoted,
  type Claim,
  type ClusterState,
  type Held,
  joinAway,
  type LeaseState,
  type Leases,
  type Member,
} from "../lease.ts";

type Session = { of: string; number: number | null };
type Row = {
  fence: number;
  holder: string | null;
  session: Session | null;
  renewedStamp: number;
  renewedAt: string;
  returningTabs: number;
  handoverTo: string | null;
  away: Away | null;
};
type Settings = Pick<Member, "writers" | "takeover">;
type MemberRow = Settings & {
  startedStamp: number;
  seenStamp: number;
  availableStamp: number;
  session: Session | null;
};

export type MemoryLeasesParts = {
  store: MemoryStore;
  wallTime(): number;
  /** The number of a process's session for the leases, or null while it has none. */
  sessionOf(id: string): number | null;
  /** A lease has been taken from a holder that had not released it. */
  seized?(rooms: Rooms, from: string, by: string): void;
};

/** Runs a statement, as slowly and as unreliably as a test likes. */
export type Query = <Result>(statement: () => Result) => Promise<Result>;

export class MemoryLeases {
  readonly #writer: Row;
  #shards: Row[] = [];
  readonly #members = new Map<string, MemberRow>();

  constructor(private readonly parts: MemoryLeasesParts) {
    this.#writer = this.#newRow(0, null);
  }

  /** One process's access. */
  of(id: string, query: Query): Leases {
    return {
      create: async () => {},
      read: () => query(() => this.read()),
      take: (claims, leastSeq) => query(() => claims.map((claim) => this.#take(id, claim, leastSeq))),
      renew: (...given) => query(() => this.#renew(id, ...given)),
      release: (held) => query(() => void this.#release(id, held)),
      spread: (held) => query(() => this.#spread(id, held)),
      gather: (...given) => query(() => this.#gather(id, ...given)),
      askForHandover: () => query(() => void Object.assign(this.#writer, { handoverTo: id })),
    };
  }

  join(id: string, settings: Settings, startedStamp: number) {
    const known = this.#members.get(id) ?? { ...settings, startedStamp, availableStamp: -Infinity, session: null };
    this.#members.set(id, { ...known, seenStamp: this.parts.wallTime() });
  }

  leave(id: string) {
    this.#members.delete(id);
  }

  read(): ClusterState {
    const { store } = this.parts;
    const now = this.parts.wallTime();
    const stateOf = (row: Row, rooms: Rooms): LeaseState => ({
      rooms,
      fence: row.fence,
      holder: row.holder,
      renewedAt: row.renewedAt,
      ageMs: now - row.renewedStamp,
      returningTabs: row.returningTabs,
      orphaned: !this.#isOpen(row.session),
      advertiseUrl: null,
      handoverTo: row.handoverTo,
    });
    const members = [...this.#members]
      .filter(([, { seenStamp }]) => now - seenStamp <= 3 * membershipRenewMs)
      .sort(([, a], [, b]) => a.startedStamp - b.startedStamp)
      .map(([id, { writers, takeover, availableStamp, session }]) => {
        return { id, writers, takeover, available: now - availableStamp <= leaseMs && this.#isOpen(session) };
      });
    const writer = stateOf(this.#writer, store.spread ? "none" : "all");
    return { seq: store.head.seq, members, writer, shards: store.spread ? this.#shards.map(stateOf) : [] };
  }

  #renewal(renewedStamp = this.parts.wallTime()) {
    return { renewedStamp, renewedAt: new Date(renewedStamp).toISOString() };
  }

  #newRow(fence: number, away: Away | null): Row {
    return { fence, away, holder: null, session: null, handoverTo: null, returningTabs: 0, ...this.#renewal() };
  }

  #session(of: string): Session {
    return { of, number: this.parts.sessionOf(of) };
  }

  #isOpen(session: Session | null) {
    const number = session && this.parts.sessionOf(session.of);
    // A statement may have run just after its session was cut.
    return number !== null && number === (session?.number ?? number);
  }

  #row(rooms: Rooms) {
    return typeof rooms === "number" ? this.#shards[rooms] : this.#writer;
  }

  #unchanged({ rooms, fence, renewedAt }: LeaseState) {
    const row = this.#row(rooms);
    return row?.fence === fence && row.renewedAt === renewedAt ? row : undefined;
  }

  #heldBy(id: string, { rooms, fence }: Held) {
    const row = this.#row(rooms);
    return row?.fence === fence && row.holder === id ? row : undefined;
  }

  #take(id: string, { seen, frozen }: Claim, leastSeq: number) {
    const { store, seized } = this.parts;
    const { rooms } = seen;
    const row = this.#unchanged(seen);
    if (!row) return;
    if (row.holder !== null) seized?.(rooms, row.holder, id);
    const fence = row.fence + 1;
    const taken = { fence, holder: id, session: this.#session(id), handoverTo: null };
    Object.assign(row, taken, this.#renewal());
    if (frozen) row.away = { ...(row.away ?? awayUnnoted(seen)), mayHoldSockets: true };
    if (store.heads.has(rooms)) store.heads.set(rooms, { fence, batch: 0, holder: id });
    if (typeof rooms !== "number") store.head = { ...store.head, fence, batch: 0 };
    if (rooms === "none") store.spreadFence = fence;
    store.head.seq = Math.max(store.head.seq, leastSeq);
    return { fence, away: structuredClone(row.away) };
  }

  #renew(id: string, held: (Held & { committedBatch: number })[], member?: { available: boolean }) {
    const { store, wallTime } = this.parts;
    const renewal = { ...this.#renewal(), session: this.#session(id) };
    const listed = member && this.#members.get(id);
    if (listed) listed.session = renewal.session;
    if (listed) listed.availableStamp = member.available ? wallTime() : -Infinity;
    return held.map((one) => {
      const { rooms, fence, committedBatch } = one;
      const head = rooms === "all" ? store.head : store.heads.get(rooms);
      const lostWrites = !!head && (head.fence - fence || head.batch - committedBatch) < 0;
      const row = !lostWrites && (rooms !== "all") === store.spread ? this.#heldBy(id, one) : undefined;
      if (row) Object.assign(row, renewal, this.#noted(row, one));
      return { renewed: !!row, lostWrites, handoverTo: row?.handoverTo ?? null };
    });
  }

  #noted(row: Row, { away, returningTabs }: Held) {
    return { away: away ?? row.away, returningTabs: returningTabs ?? row.returningTabs };
  }

  #release(id: string, held: Held) {
    const row = this.#heldBy(id, held);
    return row && Object.assign(row, { holder: null }, this.#noted(row, held), this.#renewal());
  }

  #spread(id: string, held: Held) {
    const { store } = this.parts;
    const released = this.#release(id, held);
    if (!released) return;
    const { fence, away } = released;
    this.#shards = allShards.map((shard) => this.#newRow(Math.max(fence, this.#shards[shard]?.fence ?? 0), away));
    for (const rooms of [...allShards, "none" as const]) store.heads.set(rooms, { fence: 0, batch: 0, holder: null });
    store.spreadFence = store.head.fence;
  }

  #gather(id: string, fence: number, seen: LeaseState[], mayHoldSockets: boolean) {
    const { store, seized } = this.parts;
    const row = this.#heldBy(id, { rooms: "none", fence });
    if (!row || !seen.every((lease) => this.#unchanged(lease))) return;
    const stored = this.#shards.flatMap(({ away }) => away ?? []);
    const joined = joinAway(stored.length > 0 ? stored : seen.map(awayUnnoted));
    for (const { rooms, holder } of seen) if (holder !== null) seized?.(rooms, holder, id);
    const failed = this.#shards.flatMap(({ holder, renewedStamp }) => (holder === null ? [] : renewedStamp));
    Object.assign(row, this.#renewal(failed.length > 0 ? Math.min(...failed) : undefined), {
      fence: Math.max(fence, ...seen.map(({ fence }) => fence)),
      away: mayHoldSockets ? { ...joined, mayHoldSockets } : joined,
      holder: failed.length > 0 ? id : null,
      handoverTo: row.handoverTo ?? id,
    });
    this.#shards = [];
    store.heads.clear();
    store.spreadFence = null;
  }
}
