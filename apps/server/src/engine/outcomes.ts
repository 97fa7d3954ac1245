import type { CommandView } from "@tabwatch/protocol";

type Waiter = (command: CommandView | null) => void;

/** Callers that wait for a command to be settled. */
export class Outcomes {
  readonly #waiters = new Map<string, Set<Waiter>>();

  /** Null if it is still pending after `ms`, or when the waiters are dismissed. */
  wait({ room, id }: Pick<CommandView, "room" | "id">, ms: number) {
    const key = `${room} ${id}`;
    const waiters = this.#waiters.get(key) ?? new Set();
    this.#waiters.set(key, waiters);
    return new Promise<CommandView | null>((resolve) => {
      const wake: Waiter = (command) => {
        clearTimeout(timer);
        waiters.delete(wake);
        if (waiters.size === 0) this.#waiters.delete(key);
        resolve(command);
      };
      const timer = setTimeout(wake, ms, null);
      waiters.add(wake);
    });
  }

  announce(command: CommandView) {
    for (const wake of this.#waiters.get(`${command.room} ${command.id}`) ?? []) wake(command);
  }

  dismiss() {
    for (const waiters of this.#waiters.values()) for (const wake of waiters) wake(null);
  }
}
