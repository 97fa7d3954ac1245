import { leaseMs, leaveMs, moveMsPerTab } from "@tabwatch/protocol";

/** When a process may let go of its next shard. If all its tabs came back at once, they would swamp the next owner. */
export class MovePace {
  #nextAt = -Infinity;
  #leftBy = Infinity;

  isDue(now: number) {
    return now >= this.#nextAt;
  }

  /** All its shards are to go from now on. */
  leave(now: number) {
    this.#nextAt = now;
    this.#leftBy = now + leaveMs;
  }

  /** A process that is leaving shortens the pauses as far as it must to be done in time. */
  moved(tabs: number, shardsLeft: number, now: number) {
    this.#nextAt = now + Math.min(tabs * moveMsPerTab, (this.#leftBy - now) / (shardsLeft + 1));
  }

  /** When a process that is leaving stops waiting, since its time is up or its moves are stuck. */
  get givesUpAt() {
    return Math.min(this.#leftBy, this.#nextAt + leaseMs);
  }
}
