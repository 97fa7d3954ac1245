import type { CommandView } from "@tabwatch/protocol";
import type { Clock } from "../base/clock.ts";

type Waiter = (command: CommandView | null) => void;

/** Callers that wait for a command to be settled. */
export class Outcomes {
  readonly #waiters = new Map<string, Set<Waiter>>();

  constructor(private readonly clock: Clock) {}

  /** Null if it is still pending after `ms`, or when the waiters are dismissed. */
  wait({ room, id }: Pick<CommandView, "room" | "id">, ms: number) {
    const key = `${room} ${id}`;
    const waiters = this.#waiters.get(key) ?? new Set();
    this.#waiters.set(key, waiters);
    return new Promise<CommandView | null>((resolve) => {
      const wake: Waiter = (command) => {
        this.clock.clear(timer);
        waiters.delete(wake);
        if (waiters.size === 0) this.#waiters.delete(key);
        resolve(command);
      };
      const timer = this.clock.setTimeout(() => wake(null), ms);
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
