import { Database, SQLiteError } from "bun:sqlite";
import { existsSync, writeFileSync } from "node:fs";

const pollMs = 25;
/** Long enough for another process to install PostgreSQL. */
const waitMs = 300_000;

/**
 * A lock between processes that the kernel frees when its holder dies, so it is never stale.
 * Bun has no flock(), but a transaction on an empty SQLite file takes the same kind of lock.
 */
export class FileLock {
  readonly #file: Database;

  constructor(path: string) {
    // Opening and closing a file that this process has locked would drop the lock.
    if (!existsSync(path)) writeFileSync(path, "", { flag: "a", mode: 0o600 });
    this.#file = new Database(path);
  }

  /** Waits to be the only holder, and stays so while `work` runs. Throws `timeoutError` if another never lets go. */
  async during<T>(work: () => Promise<T>, timeoutError: (path: string) => Error): Promise<T> {
    const deadline = performance.now() + waitMs;
    while (!this.#take()) {
      if (performance.now() > deadline) throw timeoutError(this.#file.filename);
      await Bun.sleep(pollMs);
    }
    try {
      return await work();
    } finally {
      this.release();
    }
  }

  /** Holds the lock together with others, until `release`. */
  share(): void {
    this.#file.run("BEGIN; SELECT count(*) FROM sqlite_master");
    held.add(this);
  }

  /** Becomes the only holder until `release`, unless there is another. */
  tryHold(): boolean {
    const taken = this.#take();
    if (taken) held.add(this);
    return taken;
  }

  release(): void {
    this.#file.run("ROLLBACK");
    held.delete(this);
  }

  isFree(): boolean {
    const taken = this.#take();
    if (taken) this.release();
    return taken;
  }

  #take(): boolean {
    try {
      this.#file.run("BEGIN EXCLUSIVE");
      return true;
    } catch (error) {
      if (error instanceof SQLiteError && error.code === "SQLITE_BUSY") return false;
      throw error;
    }
  }
}

/** Stops the garbage collector from closing a file whose lock is held. It is never read, so servers share nothing by it. */
const held = new Set<FileLock>();
