// The writer's lease, timed by the database's clock. Each call is one statement, so a frozen process holds no lock.
import type { AbsenceRecord } from "@tabwatch/presence";
import { leaseMs } from "@tabwatch/protocol";
import { type SQL, sql } from "drizzle-orm";
import type { Database } from "../db/database.ts";

export const leaseName = "writer";
export const seqPerSecond = 100_000;

/**
 * Each writer numbers its events on from the clock, at a rate that no journal reaches. A database that has gone back,
 * by a restore or a failover, then never gives out a number that a feed reader has passed.
 */
export const seqByClock = sql`(extract(epoch from now()) * ${sql.raw(`${seqPerSecond}`)})::bigint`;

/**
 * Stands for the holder's session behind a pooler, where sessions come and go while the holder lives.
 * `pg_stat_get_activity` takes it to mean every session, so no standby of any release finds that it has ended.
 */
const noOwnSession = -1;

export type LeaseState = {
  fence: number;
  holder: string | null;
  renewedAt: string;
  ageMs: number;
  /** The holder's database session has ended. Behind a pooler it has none, and only expiry tells. */
  orphaned: boolean;
  advertiseUrl: string | null;
  handoverTo: string | null;
  seq: number;
};

type Renewal = { renewed: boolean; lostWrites: boolean; handoverTo: string | null };

/** A writer that is still recovering has nothing to add. */
const newAway = (away: AbsenceRecord | undefined) => (away ? sql`${JSON.stringify(away)}::text::jsonb` : sql`away`);

export const isExpired = (lease: LeaseState) => lease.ageMs > leaseMs;

export class Lease {
  #ownsSession = false;

  constructor(
    private readonly database: Database,
    readonly holder: string,
    private readonly advertiseUrl: string | null,
  ) {}

  get #session() {
    return this.#ownsSession ? sql`pg_backend_pid()` : sql.raw(`${noOwnSession}`);
  }

  /** A pooler names a process of its own invention at login, and PostgreSQL the one that then runs the statements. */
  async #first<Row extends Record<string, unknown>>(statement: SQL) {
    const rows = await this.database.rows<Row & { pid: number }>(statement);
    if (rows[0]) this.#ownsSession = rows[0].pid === rows.state.pid;
    return rows[0];
  }

  async create() {
    await this.database.rows(sql`
      with lease as (insert into tabwatch.leases (name) values (${leaseName}) on conflict do nothing)
      insert into tabwatch.journal_heads (name) values (${leaseName}) on conflict do nothing`);
  }

  async read() {
    const state = await this.#first<LeaseState>(sql`
      select pg_backend_pid() as pid, lease.fence::float8, holder, to_json(renewed_at) as "renewedAt",
        extract(epoch from now() - renewed_at)::float8 * 1000 as "ageMs",
        not exists (select from pg_stat_get_activity(coalesce(backend_pid, 0))) as orphaned,
        advertise_url as "advertiseUrl", handover_to as "handoverTo", seq::float8
      from tabwatch.leases lease join tabwatch.journal_heads using (name) where name = ${leaseName}`);
    return state as LeaseState;
  }

  /** Takes the lease if it is still as `seen`. From then on no write of the former holder lands. */
  async take(seen: LeaseState, leastSeq: number) {
    const [taken] = await this.database.rows<{ fence: number; seq: number; away: AbsenceRecord | null }>(sql`
      with locked as (
        -- Unlike a plain update, this waits for an erasure's statement that has checked the fence and is committing.
        select name from tabwatch.leases where name = ${leaseName} for update),
      lease as (
        update tabwatch.leases set fence = fence + 1, holder = ${this.holder}, renewed_at = now(),
          backend_pid = ${this.#session}, advertise_url = ${this.advertiseUrl}, handover_to = null
        where name = (select name from locked) and fence = ${seen.fence} and renewed_at = ${seen.renewedAt}::text::timestamptz
        returning name, fence, away)
      update tabwatch.journal_heads head set fence = lease.fence, batch = 0, seq = greatest(seq, ${leastSeq}, ${seqByClock})
      from lease where head.name = lease.name
      returning head.fence::float8, head.seq::float8, lease.away`);
    return taken;
  }

  /**
   * An expired lease that nobody took can be renewed. One whose journal lacks a batch that was committed cannot,
   * so a renewal also tells the feed that the journal is whole.
   */
  async renew(fence: number, committedBatch: number, away?: AbsenceRecord) {
    const renewal = await this.#first<Renewal>(sql`
      with head as (
        select (fence, batch) < (${fence}::bigint, ${committedBatch}::bigint) as behind
        from tabwatch.journal_heads where name = ${leaseName}),
      renewed as (
        update tabwatch.leases set renewed_at = now(), backend_pid = ${this.#session}, away = ${newAway(away)} from head
        where name = ${leaseName} and fence = ${fence} and holder = ${this.holder} and not behind
        returning handover_to)
      select pg_backend_pid() as pid, behind as "lostWrites", exists (select from renewed) as renewed,
        (select handover_to from renewed) as "handoverTo"
      from head`);
    return renewal as Renewal;
  }

  async release(fence: number, away?: AbsenceRecord) {
    await this.database.rows(sql`
      update tabwatch.leases set holder = null, renewed_at = now(), advertise_url = null, away = ${newAway(away)}
      where name = ${leaseName} and fence = ${fence}`);
  }

  async askForHandover() {
    await this.database.rows(sql`update tabwatch.leases set handover_to = ${this.holder} where name = ${leaseName}`);
  }
}
