// How much disk Tabwatch's tables and indexes take, and how fast that grows. Other schemas and the WAL are not counted.
import type { DatabaseSize } from "@tabwatch/protocol";
import { sql } from "drizzle-orm";
import { log } from "../../base/log.ts";
import { type Database, DatabaseError } from "../../db/database.ts";
import { PollingJob } from "../../db/polling-job.ts";
import { isoOf } from "../../db/time-range.ts";

const measureEveryMs = 60_000;
const sampleEvery = sql`interval '1 hour'`;
/** Traffic follows the time of day, so a shorter history would mislead. */
const shortestHistory = sql`interval '24 hours'`;
const longestHistory = sql`interval '168 hours'`;

const measure = sql`
  with size as (
    select sum(pg_total_relation_size(oid))::bigint as bytes from pg_class
    where relnamespace = 'tabwatch'::regnamespace and relkind = 'r'),
  sampled as (
    insert into tabwatch.size_samples select now(), bytes from size
    where not exists (select from tabwatch.size_samples where at between now() - ${sampleEvery} and now())
    on conflict do nothing),
  expired as (delete from tabwatch.size_samples where at < now() - ${longestHistory})
  select bytes::float8, to_json(now()) as "measuredAt", (
    select json_build_object('bytesPerDay', round((size.bytes - sample.bytes) * 86400 / extract(epoch from now() - at)), 'since', at)
    from tabwatch.size_samples sample where at between now() - ${longestHistory} and now() - ${shortestHistory}
    order by at limit 1) as growth
  from size`;

/** Measures in the background, so that no screen or scrape adds work. */
export class SizeMeter {
  /** Undefined until a measurement has worked. */
  latest: DatabaseSize | undefined;
  readonly job = new PollingJob({
    name: "measuring the database",
    retryMs: measureEveryMs,
    poll: () => this.#measure().then(() => measureEveryMs),
  });

  constructor(private readonly database: Database) {}

  /** Like `latest`, but it measures if there is none. */
  async read() {
    if (!this.latest) await this.#measure();
    return this.latest;
  }

  async #measure() {
    try {
      const [row] = await this.database.rows<DatabaseSize>(measure);
      const { bytes, measuredAt, growth } = row as DatabaseSize;
      this.latest = {
        bytes,
        measuredAt: isoOf(measuredAt),
        growth: growth && { ...growth, since: isoOf(growth.since) },
      };
    } catch (error) {
      // The writer reports a database that is away.
      if (!(error instanceof DatabaseError)) log.bug("measuring the database", error);
    }
  }
}
