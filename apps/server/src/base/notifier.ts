import { type Clock, systemClock } from "./clock.ts";

/** Wakes whoever is waiting. */
export class Notifier {
  readonly #waiters = new Set<() => void>();

  constructor(private readonly clock: Clock = systemClock) {}

  notify() {
    for (const wake of this.#waiters) wake();
  }

  /** Resolves to true at the next `notify`, or to false after `ms`. */
  wait(ms: number) {
    return new Promise<boolean>((resolve) => {
      const wake = (notified = true) => {
        this.clock.clear(timer);
        this.#waiters.delete(wake);
        resolve(notified);
      };
      const timer = this.clock.setTimeout(() => wake(false), ms);
      this.#waiters.add(wake);
    });
  }
}
