import { Database, SQLiteError } from "bun:sqlite";
import { existsSync, writeFileSync } from "node:fs";
import { StartError } from "../../base/start-error.ts";

const pollMs = 25;
/** Long enough for another process to install PostgreSQL. */
const patienceMs = 300_000;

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

  /** Waits to be the only holder, and stays so while `work` runs. */
  async during<T>(work: () => Promise<T>): Promise<T> {
    const deadline = performance.now() + patienceMs;
    while (!this.#take()) {
      if (performance.now() > deadline) {
        throw new StartError(`Another Tabwatch process is stuck holding ${this.#file.filename}. Stop it first.`);
      }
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
  keep(): boolean {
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

/** Keeps the garbage collector from closing a file whose lock is held. */
const held = new Set<FileLock>();
