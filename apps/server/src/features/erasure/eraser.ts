import { Erasure, type ErasureTarget } from "@tabwatch/presence";
import type { Erased } from "@tabwatch/protocol";
import { ApiError } from "../../base/api-error.ts";
import { log } from "../../base/log.ts";
import type { Writer } from "../../cluster/writer.ts";
import { Batches, openChoreDatabase } from "../../db/batches.ts";
import { type Database, DatabaseError } from "../../db/database.ts";
import type { Engine } from "../../engine/engine.ts";
import { StoredRows } from "./erase-rows.ts";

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
  /** One that failed stays, so that its repeat goes on with what the core still keeps out. */
  readonly #jobs = new Map<string, Job>();
  #queue: Promise<unknown> = Promise.resolve();

  constructor(
    url: string,
    private readonly writer: Writer,
  ) {
    this.#database = openChoreDatabase(url);
  }

  /** Resolves once nothing of the target is stored. The same target again joins the erasure under way. */
  erase(engine: Engine, target: ErasureTarget) {
    const key = JSON.stringify(target);
    const known = this.#jobs.get(key);
    const job: Job = known?.engine === engine ? known : { engine, erasure: new Erasure(target), result: null };
    this.#jobs.set(key, job);
    if (job.result) return job.result;

    const result = this.#queue.then(() => this.#persist(job));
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
  async #persist({ engine, erasure }: Job) {
    const check = () => {
      if (this.writer.engine !== engine) throw interrupted();
    };
    const rows = new StoredRows(new Batches(this.#database, check), engine.fence);
    for (;;) {
      try {
        await this.#carryOut(engine, erasure, rows);
        return rows.erased;
      } catch (error) {
        if (!(error instanceof DatabaseError ? error.passing : error instanceof ApiError)) throw error;
        await Bun.sleep(retryMs);
        check();
      }
    }
  }

  async #carryOut(engine: Engine, erasure: Erasure, rows: StoredRows) {
    const { target } = erasure;
    await rows.revoke(target);
    await engine.forget(erasure);
    if ("room" in target) {
      await rows.eraseRoom(target.room);
    } else {
      for (const room of await rows.roomsOf(target.user, target.prefix)) {
        const tabs = await rows.tabsOf(room, target.user);
        await engine.forget(erasure, { room, tabs });
        await rows.eraseUser(room, target.user, tabs);
      }
    }
    // Also the tokens that were issued meanwhile. This shows, too, that no other writer came between.
    await rows.revoke(target);
    await engine.endErasure(erasure);
  }
}
