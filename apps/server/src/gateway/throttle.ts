// Spreads work on many sockets over several turns of the event loop.
import { TokenBucket } from "@tabwatch/presence";
import { gatherBurst, gatherMs } from "@tabwatch/protocol";
import type { Clock } from "../base/clock.ts";

const perTurn = 32;
const closesPerTurn = 500;

/**
 * Lets a few callers through in each turn of the event loop, oldest first. Bun accepts connections only between turns, and the
 * kernel drops all but 512 of those that come during a long one.
 */
export class TurnThrottle {
  readonly #waiting: (() => void)[] = [];
  readonly #starts: TokenBucket | undefined;

  /** With `gathers`, a steady stream passes in groups, which can share look-ups. */
  constructor(
    private readonly clock: Clock,
    { gathers = false } = {},
  ) {
    if (gathers) this.#starts = new TokenBucket(gatherBurst, gatherMs);
  }

  pass() {
    return new Promise<void>((resolve) => {
      if (this.#waiting.push(resolve) > 1) return;
      const now = this.clock.now();
      this.#starts?.borrow(1, now);
      const waitMs = (this.#starts?.inDebtUntil ?? now) - now;
      if (waitMs > 0) this.clock.setTimeout(() => this.#turn(), waitMs);
      else this.clock.setImmediate(() => this.#turn());
    });
  }

  #turn() {
    for (const resolve of this.#waiting.splice(0, perTurn)) resolve();
    if (this.#waiting.length > 0) this.clock.setImmediate(() => this.#turn());
  }
}

/** Closing ten thousand sockets in one turn would hold up the lease's renewal. */
export async function closeInSlices<Socket>(clock: Clock, open: Iterable<Socket>, close: (socket: Socket) => void) {
  const sockets = [...open];
  for (let from = 0; from < sockets.length; from += closesPerTurn) {
    if (from > 0) await new Promise<void>((resolve) => clock.setImmediate(resolve));
    for (const socket of sockets.slice(from, from + closesPerTurn)) close(socket);
  }
}
