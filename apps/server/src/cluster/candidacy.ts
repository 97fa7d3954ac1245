import { leaseRenewMs } from "@tabwatch/protocol";
import { isExpired, type LeaseState } from "./lease.ts";

/** A writer whose connection was merely cut is back sooner than this. */
const orphanMs = 300;
/** After the database returns, the writer gets this long to renew, so that what it buffered is not lost. */
const deferenceMs = 2 * leaseRenewMs;

/** When a standby should try for the lease. Fencing makes any moment safe; this makes it a good one. */
export class Candidacy {
  #orphan: { renewedAt: string; since: number } | null = null;
  #databaseFailed = false;
  #defersUntil = 0;

  constructor(private readonly me: string) {}

  databaseFailed() {
    this.#databaseFailed = true;
  }

  shouldTake(lease: LeaseState, now: number) {
    if (this.#databaseFailed) this.#defersUntil = now + deferenceMs;
    this.#databaseFailed = false;
    if (lease.holder === this.me) return true;
    // A lease that was handed over is its asker's for a moment.
    if (lease.holder === null) return [null, this.me].includes(lease.handoverTo) || lease.ageMs > leaseRenewMs;
    if (now < this.#defersUntil) return false;

    if (!lease.orphaned) this.#orphan = null;
    else if (this.#orphan?.renewedAt !== lease.renewedAt) this.#orphan = { renewedAt: lease.renewedAt, since: now };
    return isExpired(lease) || (this.#orphan !== null && now - this.#orphan.since >= orphanMs);
  }
}
