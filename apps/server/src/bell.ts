/** Wakes whoever is waiting. */
export class Bell {
  readonly #waiters = new Set<() => void>();

  ring() {
    for (const wake of this.#waiters) wake();
  }

  /** Resolves at the next ring, or after `ms`. */
  wait(ms: number) {
    return new Promise<void>((resolve) => {
      const wake = () => {
        clearTimeout(timer);
        this.#waiters.delete(wake);
        resolve();
      };
      const timer = setTimeout(wake, ms);
      this.#waiters.add(wake);
    });
  }
}
