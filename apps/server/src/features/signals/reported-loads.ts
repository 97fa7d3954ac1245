// Finds the loads that crash reports name by their nonces.
import { inArray, sql } from "drizzle-orm";
import { hashLoader } from "../../base/batch-loader.ts";
import { systemClock } from "../../base/clock.ts";
import type { Database } from "../../db/database.ts";
import { loads } from "../../db/schema.ts";
import { lookUpRate } from "../../gateway/rate.ts";

const maxNonces = 500;
/** More than a browser sends for one crash. */
const noncesOverRate = 8;

const columns = { hash: sql<string>`nonce`, room: loads.room, tab: loads.tabId, load: loads.load };

export class ReportedLoads {
  readonly #mayLookUp = lookUpRate(systemClock);
  readonly #findOne = hashLoader((nonces) =>
    this.database.run((db) =>
      db
        .selectDistinctOn([loads.nonce], columns)
        .from(loads)
        .where(sql`nonce = any(string_to_array(${nonces.join()}, ','))`),
    ),
  );

  constructor(private readonly database: Database) {}

  /**
   * Anyone can use the rate up, so beyond it a request's first few nonces are still found, in one query with all others'.
   * `refused` says that some may have been missed.
   */
  async find(nonces: string[]) {
    if (this.#mayLookUp()) {
      const where = inArray(loads.nonce, nonces.slice(0, maxNonces));
      const found = await this.database.run((db) => db.select(columns).from(loads).where(where).limit(maxNonces));
      return { found, refused: false };
    }
    const rows = await Promise.all(nonces.slice(0, noncesOverRate).map(this.#findOne));
    const found = rows.filter((row) => row !== undefined);
    return { found, refused: found.length < nonces.length };
  }
}
