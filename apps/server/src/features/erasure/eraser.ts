// Erasure removes everything that is stored about a user or a room, on the writer. `routes.ts` takes the request.
// The `Eraser` here revokes the target's tokens, has the core drop the target and refuse it meanwhile, and waits for
// the journal's last write of it. Only then does `erase-rows.ts` delete the rows. What remains is hashes
// (`db/tombstones.ts`), by which an old token or command id is still refused. Every step is safe to repeat.
import { Erasure, type ErasureTarget } from "@tabwatch/presence";
import type { Erased } from "@tabwatch/protocol";
import { ApiError } from "../../base/api-error.ts";
import { log } from "../../base/log.ts";
import type { Writer } from "../../cluster/writer.ts";
import { type Database, DatabaseError, type DatabaseSource } from "../../db/database.ts";
import { openMaintenanceDatabase, PacedQueries } from "../../db/maintenance.ts";
import type { Engine } from "../../engine/engine.ts";
import { RowEraser } from "./erase-rows.ts";

const retryMs = 500;

const interrupted = () =>
  new ApiError(
    503,
    "erasure-interrupted",
    "This process stopped being the writer before the erasure was finished. Send it again.",
  );

type Job = { engine: Engine; erasure: Erasure; result: Promise<Erased> | null };

/** Carries out erasures, one at a time since two may rewrite the same event. */
export class Eraser {
  readonly #database: Database;
  /** A failed job stays here. The core still refuses its target, and a retry continues with the same `Erasure`. */
  readonly #jobs = new Map<string, Job>();
  #queue: Promise<unknown> = Promise.resolve();

  constructor(
    source: DatabaseSource,
    private readonly writer: Writer,
  ) {
    this.#database = openMaintenanceDatabase(source);
  }

  /** Resolves once nothing of the target is stored. The same target again joins the erasure under way. */
  erase(engine: Engine, target: ErasureTarget) {
    const key = JSON.stringify(target);
    const known = this.#jobs.get(key);
    const job: Job = known?.engine === engine ? known : { engine, erasure: new Erasure(target), result: null };
    this.#jobs.set(key, job);
    if (job.result) return job.result;

    const result = this.#queue.then(() => this.#eraseWithRetries(job));
    job.result = result;
    this.#queue = result.then(
      (erased) => {
        if (this.#jobs.get(key) === job) this.#jobs.delete(key);
        log.info(`Erased a ${"room" in target ? "room" : "user"}.`, erased);
      },
      () => {
        job.result = null;
        if (this.writer.engine !== engine && this.#jobs.get(key) === job) this.#jobs.delete(key);
      },
    );
    return result;
  }

  close() {
    return this.#database.close();
  }

  /** The core has dropped tabs that are still stored as open, so an outage of the database is waited out. */
  async #eraseWithRetries({ engine, erasure }: Job) {
    const check = () => {
      if (this.writer.engine !== engine) throw interrupted();
    };
    const rows = new RowEraser(new PacedQueries(this.#database, check), engine.fence);
    for (;;) {
      try {
        await this.#eraseOnce(engine, erasure, rows);
        return rows.erased;
      } catch (error) {
        if (!(error instanceof DatabaseError ? error.passing : error instanceof ApiError)) throw error;
        await Bun.sleep(retryMs);
        check();
      }
    }
  }

  async #eraseOnce(engine: Engine, erasure: Erasure, rows: RowEraser) {
    const { target } = erasure;
    await rows.revoke(target);
    await engine.beginErasure(erasure);
    if ("room" in target) {
      await rows.eraseRoom(target.room);
    } else {
      for (const room of await rows.roomsOf(target.user, target.prefix)) {
        const tabs = await rows.tabsOf(room, target.user);
        await engine.beginErasure(erasure, { room, tabs });
        await rows.eraseUser(room, target.user, tabs);
      }
    }
    // This revokes the tokens that were issued meanwhile. It also proves that this process has been the writer throughout.
    await rows.revoke(target);
    await engine.endErasure(erasure);
  }
}
