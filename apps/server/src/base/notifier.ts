/** Wakes whoever is waiting. */
export class Notifier {
  readonly #waiters = new Set<() => void>();

  notify() {
    for (const wake of this.#waiters) wake();
  }

  /** Resolves to true at the next `notify`, or to false after `ms`. */
  wait(ms: number) {
    return new Promise<boolean>((resolve) => {
      const wake = (notified = true) => {
        clearTimeout(timer);
        this.#waiters.delete(wake);
        resolve(notified);
      };
      const timer = setTimeout(wake, ms, false);
      this.#waiters.add(wake);
    });
  }
}
