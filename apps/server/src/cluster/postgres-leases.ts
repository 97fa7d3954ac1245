// The leases, timed by the database's clock. Each change is one statement, so a frozen process holds no lock.
// Every statement locks leases first, then the heads of shards, each in the order of their names, and the writer's head last.
import { leaseMs } from "@tabwatch/protocol";
import { type SQL, sql } from "drizzle-orm";
import type { Database } from "../db/database.ts";
import { hasSession, headNameOf, isSpread, journalHead, leaseName, leaseNameOf, seqByClock } from "../db/lease-row.ts";
import { recordset, textArray } from "../db/maintenance.ts";
import { allShards, type Rooms } from "../db/shards.ts";
import {
  type Away,
  awayUnnoted,
  type Claim,
  type ClusterState,
  type Held,
  joinAway,
  type LeaseState,
  type Leases,
  type Renewal,
  type Taken,
} from "./lease.ts";
import { absentSince } from "./membership.ts";

/**
 * Stands for the holder's session behind a pooler, where sessions come and go while the holder lives.
 * `pg_stat_get_activity` takes it to mean every session, so no standby of any release finds that it has ended.
 */
const noOwnSession = -1;

/** A writer that is still recovering has nothing to add. */
const newAway = (away: Away | undefined) => (away ? sql`${JSON.stringify(away)}::text::jsonb` : sql`away`);

const msSince = (column: string) => sql.raw(`extract(epoch from now() - ${column})::float8 * 1000`);
const shardNames = textArray(allShards.map(leaseNameOf));

type Read = Omit<ClusterState, "writer" | "shards"> & {
  spread: boolean;
  leases: Record<string, Omit<LeaseState, "rooms">>;
};

export class PostgresLeases implements Leases {
  #ownsSession = false;

  constructor(
    private readonly database: Database,
    private readonly holder: string,
    private readonly advertiseUrl: string | null,
  ) {}

  get #session() {
    return this.#ownsSession ? sql`pg_backend_pid()` : sql.raw(`${noOwnSession}`);
  }

  /** Also finds out whether a pooler is in between: it reports a made-up process id at login, which no statement has. */
  async #first<Row extends Record<string, unknown>>(statement: SQL) {
    const rows = await this.database.rows<Row & { pid: number }>(statement);
    if (rows[0]) this.#ownsSession = rows[0].pid === rows.state.pid;
    return rows[0] as Row;
  }

  async create() {
    await this.database.rows(sql`
      with lease as (insert into tabwatch.leases (name) values (${leaseName}) on conflict do nothing)
      insert into tabwatch.journal_heads (name) values (${leaseName}) on conflict do nothing`);
  }

  async read(): Promise<ClusterState> {
    const { seq, outbox, spread, leases, members } = await this.#first<Read>(sql`
      select pg_backend_pid() as pid, seq::float8, ${isSpread} as spread, (select min(id) from tabwatch.outbox) is not null as outbox,
        (select json_object_agg(name, json_build_object('fence', fence, 'holder', holder, 'renewedAt', renewed_at,
          'ageMs', ${msSince("renewed_at")}, 'returningTabs', returning_tabs, 'orphaned', not ${hasSession},
          'advertiseUrl', advertise_url, 'handoverTo', handover_to)) from tabwatch.leases) as leases,
        (select coalesce(json_agg(json_build_object('id', id, 'writers', writers, 'takeover', takeover,
          'available', ${msSince("available_at")} <= ${leaseMs} is true and ${hasSession}) order by started_at, id), '[]')
          from tabwatch.servers where seen_at >= ${absentSince}) as members
      from ${journalHead}`);
    const stateOf = (rooms: Rooms) => ({ ...leases[leaseNameOf(rooms)], rooms }) as LeaseState;
    return {
      seq,
      outbox,
      members,
      writer: stateOf(spread ? "none" : "all"),
      shards: spread ? allShards.map(stateOf) : [],
    };
  }

  async take(claims: Claim[], leastSeq: number) {
    const given = claims.map(({ seen, frozen }) => ({
      name: leaseNameOf(seen.rooms),
      head: headNameOf(seen.rooms),
      fence: seen.fence,
      renewed_at: seen.renewedAt,
      unnoted: frozen ? awayUnnoted(seen) : undefined,
    }));
    const rooms = claims[0]?.seen.rooms;
    const taken = await this.database.rows<Taken & { name: string }>(sql`
      with locked as (
        -- Unlike a plain update, this waits for an erasure's statement that has checked the fence and is committing.
        select given.* from tabwatch.leases lease
        join ${recordset(given, "name text, head text, fence bigint, renewed_at timestamptz, unnoted jsonb")}
        using (name, fence, renewed_at) order by name for update of lease),
      lease as (
        update tabwatch.leases lease set fence = lease.fence + 1, holder = ${this.holder}, renewed_at = now(),
          backend_pid = ${this.#session}, advertise_url = ${this.advertiseUrl}, handover_to = null,
          away = case when unnoted is null then away else coalesce(away, unnoted) || '{"mayHoldSockets": true}' end
        from locked where lease.name = locked.name and (select count(*) from locked) > 0
        returning lease.name, head, lease.fence, away),
      heads as (
        select own.name, lease.fence from tabwatch.journal_heads own join lease on own.name = lease.head
        where own.name <> ${leaseName} order by own.name for update of own),
      own as (
        update tabwatch.journal_heads own set fence = heads.fence, batch = 0, taken_by = ${this.holder}
        from heads where own.name = heads.name returning 1),
      head as (
        update tabwatch.journal_heads head set ${typeof rooms === "number" ? undefined : sql`fence = lease.fence, batch = 0,`}
          ${rooms === "none" ? sql`spread_fence = lease.fence,` : undefined} seq = greatest(seq, ${leastSeq}, ${seqByClock})
        from (select fence from lease limit 1) lease where head.name = ${leaseName} and (select count(*) from own) >= 0)
      select name, fence::float8, away from lease`);
    return given.map(({ name }) => taken.find((lease) => lease.name === name));
  }

  async renew(held: (Held & { committedBatch: number })[], member?: { available: boolean }) {
    const given = held.map(({ rooms, fence, committedBatch: batch, away, returningTabs }, place) => {
      return {
        place,
        name: leaseNameOf(rooms),
        head: headNameOf(rooms),
        fence,
        batch,
        away,
        returning_tabs: returningTabs,
      };
    });
    const announced = sql`, announced as (
      update tabwatch.servers set available_at = ${member?.available ? sql`now()` : sql`null`}, backend_pid = ${this.#session}
      where id = ${this.holder})`;
    // The feed takes a renewal to mean that `seq` has moved past what a former database gave out.
    const caughtUp = sql`(select tabwatch.take_numbers(0, ${seqByClock}) from ${journalHead}
      where database_started_at is distinct from pg_postmaster_start_time() and exists (select from renewed where name = ${leaseName})
        and (select count(*) from renewed) > 0),`;
    const { renewals } = await this.#first<{ renewals: Renewal[] }>(sql`
      with held as (
        select given.*, (
          select (fence, batch) < (given.fence, given.batch) from tabwatch.journal_heads where name = given.head
          order by fence desc, batch desc limit 1) is true as behind
        from ${recordset(given, "place int, name text, head text, fence bigint, batch bigint, away jsonb, returning_tabs int")}),
      locked as (select name from tabwatch.leases join held using (name, fence) order by name for no key update of leases),
      renewed as (
        update tabwatch.leases lease set renewed_at = now(), backend_pid = ${this.#session}, away = coalesce(held.away, lease.away),
          returning_tabs = coalesce(held.returning_tabs, lease.returning_tabs)
        from held where (lease.name, lease.fence) = (held.name, held.fence) and holder = ${this.holder} and not behind
          and (select count(*) from locked) > 0
          and (held.head <> ${leaseName}) = (select ${isSpread} from ${journalHead})
        returning lease.name, handover_to)
      ${member && announced}
      select pg_backend_pid() as pid, ${held.some(({ rooms }) => rooms === "none") ? caughtUp : undefined}
        coalesce(json_agg(json_build_object(
          'renewed', renewed.name is not null, 'lostWrites', behind, 'handoverTo', handover_to) order by place), '[]') as renewals
      from held left join renewed using (name)`);
    return renewals;
  }

  #released({ rooms, fence, away, returningTabs }: Held) {
    return sql`
      update tabwatch.leases set holder = null, renewed_at = now(), advertise_url = null, away = ${newAway(away)},
        returning_tabs = coalesce(${returningTabs ?? null}, returning_tabs)
      where name = ${leaseNameOf(rooms)} and fence = ${fence} and holder = ${this.holder}`;
  }

  async release(held: Held) {
    await this.database.rows(this.#released(held));
  }

  /** Rows are left over where an earlier release has ended the shards by taking the lease. */
  async spread(held: Held) {
    await this.database.rows(sql`
      with locked as (
        -- As in a take, this waits for an erasure's statement that is committing.
        select name from tabwatch.leases where name = ${leaseName} for update),
      released as (${this.#released(held)} and name = (select name from locked) returning fence, away),
      shards as (
        insert into tabwatch.leases as stored (name, fence, away) select unnest(${shardNames}), fence, away from released order by 1
        on conflict (name) do update set fence = greatest(stored.fence, excluded.fence), away = excluded.away,
          holder = null, renewed_at = now(), advertise_url = null
        returning name),
      heads as (
        insert into tabwatch.journal_heads (name)
        select name from shards union all select ${headNameOf("none")} from released returning 1),
      unheld as (
        update tabwatch.journal_heads set taken_by = null where taken_by is not null and exists (select from released) returning 1)
      update tabwatch.journal_heads head set spread_fence = head.fence from released
      where name = ${leaseName} and (select count(*) from heads) + (select count(*) from unheld) >= 0`);
  }

  async gather(fence: number, seen: LeaseState[], mayHoldSockets: boolean) {
    const stored = await this.database.rows<{ away: Away }>(
      sql`select away from tabwatch.leases where name = any(${shardNames}) and away is not null`,
    );
    const joined = joinAway(stored.length > 0 ? stored.map(({ away }) => away) : seen.map(awayUnnoted));
    const away = mayHoldSockets ? { ...joined, mayHoldSockets } : joined;
    const given = seen.map(({ rooms, fence, renewedAt }) => ({
      name: leaseNameOf(rooms),
      fence,
      renewed_at: renewedAt,
    }));
    const failed = seen.filter(({ holder }) => holder !== null).sort((a, b) => b.ageMs - a.ageMs)[0];
    await this.database.rows(sql`
      with unchanged as (
        select lease.name from tabwatch.leases lease
        join ${recordset(given, "name text, fence bigint, renewed_at timestamptz")} using (name, fence, renewed_at)
        order by name for update of lease),
      whole as (
        update tabwatch.leases set fence = ${Math.max(fence, ...seen.map(({ fence }) => fence))}, away = ${newAway(away)},
          holder = ${failed ? this.holder : null}, renewed_at = coalesce(${failed?.renewedAt ?? null}::text::timestamptz, now()),
          advertise_url = null, handover_to = coalesce(handover_to, ${this.holder})
        where name = ${leaseName} and fence = ${fence} and holder = ${this.holder}
          and (select count(*) from unchanged) = ${seen.length}
        returning 1),
      shards as (delete from tabwatch.leases where name <> ${leaseName} and exists (select from whole)),
      heads as (
        delete from tabwatch.journal_heads where name = any(array(
          select name from tabwatch.journal_heads where name <> ${leaseName} and exists (select from whole) order by name for update))
        returning 1)
      update tabwatch.journal_heads set spread_fence = null
      where name = ${leaseName} and (select count(*) from heads) > 0`);
  }

  async askForHandover() {
    await this.database.rows(sql`update tabwatch.leases set handover_to = ${this.holder} where name = ${leaseName}`);
  }
}
