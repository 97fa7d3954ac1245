import { leaseMs, membershipRenewMs, type ServersView, shardCount } from "@tabwatch/protocol";
import { sql } from "drizzle-orm";
import { version } from "../../../../package.json";
import { log } from "../base/log.ts";
import { type Database, DatabaseError } from "../db/database.ts";
import { hasSession, isSpread, journalHead, leaseName } from "../db/lease-row.ts";
import type { Engine } from "../engine/engine.ts";

type Roster = { owned: number; listed: Required<Omit<ServersView["servers"][number], "role">>[] };

export const absentSince = sql`now() - make_interval(secs => ${(3 * membershipRenewMs) / 1000})`;

function reportBug(error: unknown) {
  if (!(error instanceof DatabaseError)) log.bug("the membership", error);
}

/** Lists this process among the servers that run. A failed update is not logged, since the writer logs the outage. */
export class Membership {
  #timer: Timer | undefined;
  #renewing: Promise<unknown> = Promise.resolve();
  readonly #startedAt = new Date().toISOString();

  constructor(
    private readonly database: Database,
    private readonly writer: { id: string; readyEngines: Engine[] },
    private readonly settings: { writers: number; takeover: boolean },
  ) {}

  /** Resolves once it is listed, or the database has failed. */
  join() {
    const { writers, takeover } = this.settings;
    this.#renewing = this.database
      .rows(sql`
        with absent as (delete from tabwatch.servers where id in (
          select id from tabwatch.servers where seen_at < ${absentSince} and id <> ${this.writer.id} for update skip locked))
        insert into tabwatch.servers (id, version, started_at, writers, takeover, tabs)
        values (${this.writer.id}, ${version}, ${this.#startedAt}::text::timestamptz, ${writers}, ${`${takeover}`}, ${this.#openTabs()})
        on conflict (id) do update set seen_at = now(), tabs = excluded.tabs`)
      .catch(reportBug);
    this.#timer = setTimeout(() => this.join(), membershipRenewMs);
    return this.#renewing;
  }

  async leave() {
    clearTimeout(this.#timer);
    await this.#renewing;
    await this.database.rows(sql`delete from tabwatch.servers where id = ${this.writer.id}`).catch(reportBug);
  }

  /** A lease that has expired, or whose holder's session has ended, has no owner. One of several writers ends with its session too. */
  async list(): Promise<ServersView> {
    const [roster] = await this.database.rows<Roster>(sql`
      with served as (
        select holder, name = ${leaseName} as coordinates,
          case when name <> ${leaseName} then (${isSpread})::int when ${isSpread} then 0 else ${shardCount}::int end as shards
        from (select name, holder from tabwatch.leases where holder is not null and ${hasSession}
          and renewed_at >= now() - make_interval(secs => ${leaseMs / 1000})) lease,
          (select fence, spread_fence from ${journalHead}) head),
      listed as (
        select id, version, started_at as "startedAt", tabs, coalesce(sum(shards), 0) as shards,
          coalesce(bool_or(coordinates), false) as coordinator
        from tabwatch.servers left join served on holder = id where seen_at >= ${absentSince}
          and (backend_pid is null or ${hasSession}) group by id)
      select (select coalesce(sum(shards), 0)::int from served) as owned,
        (select coalesce(json_agg(listed order by shards = 0, "startedAt"), '[]') from listed) as listed`);
    const { owned, listed } = roster as Roster;
    const servers = listed.map(({ id, version, startedAt, shards, tabs, coordinator }) => ({
      id,
      role: shards > 0 ? ("writer" as const) : ("standby" as const),
      version,
      startedAt: new Date(startedAt).toISOString(),
      shards,
      tabs: shards === 0 ? 0 : id === this.writer.id ? this.#openTabs() : tabs,
      coordinator,
    }));
    return { servers, unownedShards: shardCount - owned };
  }

  #openTabs() {
    return this.writer.readyEngines.reduce((sum, { totals }) => sum + totals.openTabCount, 0);
  }
}
