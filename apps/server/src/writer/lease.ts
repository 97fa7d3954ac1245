// The writer's lease, timed by the database's clock. Each call is one statement, so a frozen process holds no lock.
import { leaseMs } from "@tabwatch/protocol";
import { sql } from "drizzle-orm";
import type { Database } from "../db/database.ts";

export const leaseName = "writer";

/**
 * Each writer numbers its events on from the clock, at a rate that no journal reaches. A database that has gone back,
 * by a restore or a failover, then never gives out a number that a feed reader has passed.
 */
const seqByClock = sql`(extract(epoch from now()) * 100000)::bigint`;

export type LeaseState = {
  fence: number;
  holder: string | null;
  renewedAt: string;
  ageMs: number;
  /** The holder's database session has ended. Behind a pooler it outlives the holder, and only expiry tells. */
  orphaned: boolean;
  advertiseUrl: string | null;
  handoverTo: string | null;
  seq: number;
};

export const isExpired = (lease: LeaseState) => lease.ageMs > leaseMs;

export class Lease {
  constructor(
    private readonly database: Database,
    readonly holder: string,
    private readonly advertiseUrl: string | null,
  ) {}

  async create() {
    await this.database.rows(sql`
      with lease as (insert into tabwatch.leases (name) values (${leaseName}) on conflict do nothing)
      insert into tabwatch.journal_heads (name) values (${leaseName}) on conflict do nothing`);
  }

  async read() {
    const [state] = await this.database.rows<LeaseState>(sql`
      select lease.fence::float8, holder, to_json(renewed_at) as "renewedAt",
        extract(epoch from now() - renewed_at)::float8 * 1000 as "ageMs",
        not exists (select from pg_stat_get_activity(coalesce(backend_pid, 0))) as orphaned,
        advertise_url as "advertiseUrl", handover_to as "handoverTo", seq::float8
      from tabwatch.leases lease join tabwatch.journal_heads using (name) where name = ${leaseName}`);
    return state as LeaseState;
  }

  /** Takes the lease if it is still as `seen`. From then on no write of the former holder lands. */
  async take(seen: LeaseState) {
    const [taken] = await this.database.rows<{ fence: number; seq: number }>(sql`
      with lease as (
        update tabwatch.leases set fence = fence + 1, holder = ${this.holder}, renewed_at = now(),
          backend_pid = pg_backend_pid(), advertise_url = ${this.advertiseUrl}, handover_to = null
        where name = ${leaseName} and fence = ${seen.fence} and renewed_at = ${seen.renewedAt}::text::timestamptz
        returning name, fence)
      update tabwatch.journal_heads head set fence = lease.fence, batch = 0, seq = greatest(seq, ${seqByClock})
      from lease where head.name = lease.name
      returning head.fence::float8, head.seq::float8`);
    return taken;
  }

  /** Undefined once another process has taken it. An expired lease that nobody took can be renewed. */
  async renew(fence: number) {
    const [renewed] = await this.database.rows<{ handoverTo: string | null }>(sql`
      update tabwatch.leases set renewed_at = now(), backend_pid = pg_backend_pid()
      where name = ${leaseName} and fence = ${fence} and holder = ${this.holder}
      returning handover_to as "handoverTo"`);
    return renewed;
  }

  async release(fence: number) {
    await this.database.rows(sql`
      update tabwatch.leases set holder = null, renewed_at = now(), advertise_url = null
      where name = ${leaseName} and fence = ${fence}`);
  }

  async askForHandover() {
    await this.database.rows(sql`update tabwatch.leases set handover_to = ${this.holder} where name = ${leaseName}`);
  }
}
