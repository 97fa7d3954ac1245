/** Wakes whoever is waiting. */
export class Bell {
  readonly #waiters = new Set<() => void>();

  ring() {
    for (const wake of this.#waiters) wake();
  }

  /** Resolves to true at the next ring, or to false after `ms`. */
  wait(ms: number) {
    return new Promise<boolean>((resolve) => {
      const wake = (rang = true) => {
        clearTimeout(timer);
        this.#waiters.delete(wake);
        resolve(rang);
      };
      const timer = setTimeout(wake, ms, false);
      this.#waiters.add(wake);
    });
  }
}
