// A lease says which process runs an engine. Its fencing number rises with each holder.
// The writer's lease covers all rooms, unless they are spread. Then each shard has a lease, and the writer's is the coordinator's.
import type { AbsenceRecord } from "@tabwatch/presence";
import { leaseMs } from "@tabwatch/protocol";
import type { Rooms } from "../db/shards.ts";

export type LeaseState = {
  rooms: Rooms;
  fence: number;
  holder: string | null;
  renewedAt: string;
  ageMs: number;
  /** How many of a shard's tabs have yet to come back from its last move. */
  returningTabs: number;
  /** The holder's database session has ended. Behind a pooler it has none, and only expiry tells. */
  orphaned: boolean;
  advertiseUrl: string | null;
  handoverTo: string | null;
};

/** A process that has lately said that it runs. */
export type Member = {
  id: string;
  /** Its `TABWATCH_WRITERS`, which is 1 for an earlier release. */
  writers: number;
  takeover: boolean;
  /** It can be given shards: it answers the database, and is not stopping. */
  available: boolean;
};

export type ClusterState = {
  seq: number;
  /** Whether any row waits in the outbox, which spares each process looking there as often. */
  outbox?: boolean;
  writer: LeaseState;
  /** In order, and empty unless the rooms are spread. */
  shards: LeaseState[];
  /** Oldest first. */
  members: Member[];
};

/** What a writer leaves for the next. `mayHoldSockets` says that tabs may still be connected to a frozen one. */
export type Away = AbsenceRecord & { mayHoldSockets?: boolean };

/** `frozen` adds `mayHoldSockets` to the lease's `away` at once, since the taker may not live to renew it. */
export type Claim = { seen: LeaseState; frozen: boolean };
export type Taken = { fence: number; away: Away | null };
export type Held = { rooms: Rooms; fence: number; away?: Away; returningTabs?: number };
export type Renewal = { renewed: boolean; lostWrites: boolean; handoverTo: string | null };

/** For a holder that has noted no time away: release 0.1.0, or one that has never renewed the lease. */
export const awayUnnoted = (lease: LeaseState): Away => ({ absences: [], servedUntil: Date.parse(lease.renewedAt) });

export const isExpired = (lease: LeaseState) => lease.ageMs > leaseMs;

/** Its holder has a session, and so may have sockets, though it has not let go. */
export const mayBeFrozen = (lease: LeaseState, me: string) =>
  lease.holder !== null && !lease.orphaned && lease.holder !== me;

/** One process's access to the leases. A call that fails throws a `DatabaseError`. */
export interface Leases {
  /** Creates the writer's lease, with no holder, unless it exists. */
  create(): Promise<void>;
  read(): Promise<ClusterState>;
  /**
   * Takes each lease that is still as `seen`, and answers for each in turn. From then on no write of its former holder
   * lands. The writer's lease is claimed alone.
   */
  take(claims: Claim[], leastSeq: number): Promise<(Taken | undefined)[]>;
  /**
   * Answers for each lease in turn. An expired lease that nobody took can be renewed. A renewal fails if the journal
   * lacks a batch that was committed, so a renewal also tells the feed that the journal is whole.
   * With `member`, it also says whether this process is available.
   */
  renew(held: (Held & { committedBatch: number })[], member?: { available: boolean }): Promise<Renewal[]>;
  release(held: Held): Promise<void>;
  /** Releases the lease of all rooms as a free lease for each shard, and one for a coordinator. */
  spread(held: Held): Promise<void>;
  /**
   * Ends the shards' leases, if they are still as `seen`, and releases the coordinator's as the lease of all rooms.
   * If a shard had not been released, the lease is left with this process as if it had failed.
   */
  gather(fence: number, seen: LeaseState[], mayHoldSockets: boolean): Promise<void>;
  askForHandover(): Promise<void>;
}

/**
 * The times when any of the shards was away. A deadline is then a little late, never early.
 * Absences that overlap become one, which counts for as much as the shard that was away longest in it.
 */
export function joinAway(all: Away[]): Away {
  const servedUntil = Math.max(...all.map((away) => away.servedUntil));
  const absences = all.flatMap((away, shard) =>
    [...away.absences, [away.servedUntil, servedUntil, servedUntil - away.servedUntil] as const].map(
      ([from, to, ms]) => ({ from, to, ms, shard }),
    ),
  );
  const joined: { from: number; to: number; byShard: number[] }[] = [];
  for (const { from, to, ms, shard } of absences.filter(({ ms }) => ms > 0).sort((a, b) => a.from - b.from)) {
    let last = joined.at(-1);
    if (!last || from >= last.to) {
      last = { from, to, byShard: all.map(() => 0) };
      joined.push(last);
    }
    last.to = Math.max(last.to, to);
    last.byShard[shard] = (last.byShard[shard] ?? 0) + ms;
  }
  return {
    absences: joined.map(({ from, to, byShard }) => [from, to, Math.max(...byShard)]),
    servedUntil,
    mayHoldSockets: all.some(({ mayHoldSockets }) => mayHoldSockets) || undefined,
  };
}
