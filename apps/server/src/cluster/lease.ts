// The lease says which process is the writer. Its fencing number rises with each holder.
import type { AbsenceRecord } from "@tabwatch/presence";
import { leaseMs } from "@tabwatch/protocol";

export type LeaseState = {
  fence: number;
  holder: string | null;
  renewedAt: string;
  ageMs: number;
  /** The holder's database session has ended. Behind a pooler it has none, and only expiry tells. */
  orphaned: boolean;
  advertiseUrl: string | null;
  handoverTo: string | null;
  seq: number;
};

/** What a writer leaves for the next. `mayHoldSockets` says that tabs may still be connected to a frozen one. */
export type Away = AbsenceRecord & { mayHoldSockets?: boolean };

export type Taken = { fence: number; seq: number; away: Away | null };
export type Renewal = { renewed: boolean; lostWrites: boolean; handoverTo: string | null };

/** For a holder that has noted no time away: release 0.1.0, or one that has never renewed the lease. */
export const awayUnnoted = (lease: LeaseState): Away => ({ absences: [], servedUntil: Date.parse(lease.renewedAt) });

export const isExpired = (lease: LeaseState) => lease.ageMs > leaseMs;

/** One process's access to the lease. A call that fails throws a `DatabaseError`. */
export interface Lease {
  /** Creates the lease, with no holder, unless it exists. */
  create(): Promise<void>;
  read(): Promise<LeaseState>;
  /**
   * Takes the lease if it is still as `seen`. From then on no write of the former holder lands.
   * `mayHoldSockets` is added to `away` at once, since this process may not live to renew the lease.
   */
  take(seen: LeaseState, leastSeq: number, mayHoldSockets: boolean): Promise<Taken | undefined>;
  /**
   * An expired lease that nobody took can be renewed. A renewal fails if the journal lacks a batch that was committed,
   * so a renewal also tells the feed that the journal is whole.
   */
  renew(fence: number, committedBatch: number, away?: Away): Promise<Renewal>;
  release(fence: number, away?: Away): Promise<void>;
  askForHandover(): Promise<void>;
}
