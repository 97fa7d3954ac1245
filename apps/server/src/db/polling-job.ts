import { log } from "../base/log.ts";
import { Notifier } from "../base/notifier.ts";
import { isPassing } from "./failures.ts";

export type Poll = {
  /** For the log, such as "the outbox". */
  name: string;
  /** Resolves to the pause before the next one. */
  poll(): Promise<number>;
  /** The pause after the database, or a writer, was away. */
  retryMs: number;
};

/** No `wake` shortens it, or the log would fill. */
const afterBugMs = 10_000;

/** Looks at the database again and again, until it is stopped. */
export class PollingJob {
  readonly #woken = new Notifier();
  readonly #stopped = new Notifier();
  #due = false;
  #stopping = false;

  constructor(private readonly work: Poll) {}

  async run() {
    const { name, poll, retryMs } = this.work;
    while (!this.#stopping) {
      this.#due = false;
      const pauseMs = await poll().catch(async (error) => {
        this.#due = false;
        // The writer reports a database that is away.
        if (isPassing(error)) return retryMs;
        if (this.#stopping) return 0;
        log.bug(name, error);
        await this.#stopped.wait(afterBugMs);
        return 0;
      });
      if (!this.#due && !this.#stopping) await this.#woken.wait(pauseMs);
    }
  }

  /** Ends the pause, or skips the next if a poll is under way. */
  wake() {
    this.#due = true;
    this.#woken.notify();
  }

  stop() {
    this.#stopping = true;
    this.#stopped.notify();
    this.#woken.notify();
  }
}
