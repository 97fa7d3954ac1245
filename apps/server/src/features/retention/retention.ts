// Removes what is older than its retention, while this process is the ready writer.
import { sql } from "drizzle-orm";
import { log } from "../../base/log.ts";
import { Notifier } from "../../base/notifier.ts";
import { leaseName } from "../../cluster/lease.ts";
import type { Writer } from "../../cluster/writer.ts";
import type { Config } from "../../config.ts";
import { Batches, batchRows, leaveBroadcasts, openChoreDatabase, recordset } from "../../db/batches.ts";
import { type Database, DatabaseError } from "../../db/database.ts";
import { broadcastStamp, commandTab } from "../../db/indexed.ts";
import type { Engine } from "../../engine/engine.ts";
import { isRevisable, type TabKey, timeOf } from "./expiry.ts";
import { expireWatched } from "./watched-history.ts";

const dayMs = 86_400_000;
const sweepEveryMs = 60_000;
const recheckMs = 1000;

class Stopped extends Error {}

/** One pass over everything that is older than `cutoff`. */
class Sweep {
  constructor(
    private readonly batches: Batches,
    private readonly engine: Engine,
    private readonly cutoff: number,
    private readonly future: number,
  ) {}

  /** Tabs come last: each stays while anything else of it does, or an erasure could not tell whose that is. */
  async run() {
    await this.#events();
    await this.#commands();
    await this.#broadcasts();
    await this.#loads();
    await this.#tabs();
  }

  async runOnWatched() {
    for await (const due of expireWatched(this.batches, this.cutoff)) await this.#removeTabs(due, { uncount: true });
  }

  /**
   * Only from the journal's start, so that one number says which cursors have missed something.
   * An event dated in the future, by a clock that was wrong, holds nothing up.
   */
  async #events() {
    const pages = this.batches.pages<{ seq: number }>(
      (last) => sql`
        with oldest as (
          select seq, at from tabwatch.events where seq > ${last?.seq ?? 0} order by seq limit ${batchRows.events}),
        gone as (
          delete from tabwatch.events where seq = any(array(select seq from oldest where seq < all(
            select min(seq) from oldest where at between ${timeOf(this.cutoff)} and ${timeOf(this.future)} having count(*) > 0)))
          returning seq)
        insert into tabwatch.journal_floors as kept select ${leaseName}, max(seq) from gone having count(*) > 0
        on conflict (name) do update set seq = greatest(kept.seq, excluded.seq) returning seq::float8`,
    );
    for await (const _ of pages);
  }

  /** A command may have run until its deadline, and its caller then gets as long to read it as any other. */
  async #commands() {
    const pages = this.batches.pages<{ at: string; room: string; id: string }>(
      (last) => sql`
        select to_json(at) as at, room, id from tabwatch.command_records command
        where at < ${timeOf(this.cutoff)}
          and ${last ? sql`(at, room, id) > (${last.at}::text::timestamptz, ${last.room}, ${last.id})` : sql`true`}
        order by command.at, room, id limit ${batchRows.records}`,
    );
    for await (const page of pages) {
      const idle = this.engine.step((presence) => page.filter(({ room, id }) => !presence.knowsCommand(room, id)));
      await this.batches.run(sql`
        with gone as (
          delete from tabwatch.command_records where ctid = any(array(
            select kept.ctid from tabwatch.command_records kept join ${recordset(idle, "room text, id text")} using (room, id)
            where outcome <> 'pending' and (record ->> 'deadlineStamp')::float8 < ${this.cutoff}
            for update of kept skip locked))
          returning room, id),
        ${leaveBroadcasts} select`);
    }
  }

  /** While one of its commands is left, the same id must not start them all again. */
  async #broadcasts() {
    const pages = this.batches.pages(
      () => sql`
        delete from tabwatch.broadcast_records where key = any(array(
          select key from tabwatch.broadcast_records where ${broadcastStamp} < ${this.cutoff} and record -> 'commands' = '[]'
          limit ${batchRows.records}))
        returning 1`,
    );
    for await (const _ of pages);
  }

  async #loads() {
    const pages = this.batches.pages<{ at: string; room: string; tab_id: string; load: string }>(
      (last) => sql`
        with page as (
          select at, room, tab_id, load from tabwatch.loads where at < ${timeOf(this.cutoff)}
            and ${last ? sql`(at, room, tab_id, load) > (${last.at}::text::timestamptz, ${last.room}, ${last.tab_id}, ${last.load})` : sql`true`}
          order by at, room, tab_id, load limit ${batchRows.records}),
        gone as (
          delete from tabwatch.loads where ctid = any(array(
            select kept.ctid from tabwatch.loads kept join page using (room, tab_id, load)
            where coalesce(ended_at, kept.at) < ${timeOf(this.cutoff)} and not ${isRevisable}
            for update of kept skip locked)))
        select to_json(at) as at, room, tab_id, load from page
        order by page.at desc, room desc, tab_id desc, load desc limit 1`,
    );
    for await (const _ of pages);
  }

  async #tabs() {
    const pages = this.batches.pages<{ rank: number; room: string; tab_id: string }>(
      (last) => sql`
        select rank, room, tab_id from tabwatch.tab_records where gone and rank > ${-this.cutoff}::float8
          and ${last ? sql`(rank, room, tab_id) > (${last.rank}::float8, ${last.room}, ${last.tab_id})` : sql`true`}
        order by rank, room, tab_id limit ${batchRows.records}`,
    );
    for await (const page of pages) await this.#removeTabs(page, { uncount: false });
  }

  async #removeTabs(page: TabKey[], { uncount }: { uncount: boolean }) {
    const idle = this.engine.step((presence) => page.filter(({ room, tab_id }) => !presence.knows(room, tab_id)));
    await this.batches.run(sql`
        with gone as (
          delete from tabwatch.tab_records where ctid = any(array(
            select tab.ctid from tabwatch.tab_records tab join ${recordset(idle, "room text, tab_id text")} using (room, tab_id)
            where gone and not leader
              and (select 1 from tabwatch.events where tab_id = tab.tab_id limit 1) is null
              and (select 1 from tabwatch.command_records where ${commandTab} = tab.tab_id limit 1) is null
              and (select 1 from tabwatch.room_records where room = tab.room
                and record -> 'holders' @> jsonb_build_array(jsonb_build_object('tabs', jsonb_build_array(tab.tab_id)))) is null
            for update of tab skip locked))
          returning room, tab_id),
        their_loads as (delete from tabwatch.loads where (room, tab_id) in (select * from gone) returning loads)
        select tabwatch.tally('{}', tabwatch.count_loads(array_agg(loads))) from their_loads
        having ${uncount ? sql`count(*) > 0` : sql`false`}`);
  }
}

export class Retention {
  readonly #database: Database;
  readonly #stop = new Notifier();
  #stopping = false;

  constructor(
    url: string,
    private readonly writer: Writer,
    private readonly config: Pick<Config, "retentionDays" | "watchedRetentionDays">,
  ) {
    this.#database = openChoreDatabase(url);
  }

  async run() {
    const { retentionDays, watchedRetentionDays } = this.config;
    const shortestMs = Math.min(retentionDays ?? Infinity, watchedRetentionDays ?? Infinity) * dayMs;
    while (!this.#stopping) {
      const { engine } = this.writer;
      if (!engine?.ready) {
        await this.writer.changed.wait(recheckMs);
        continue;
      }
      await this.#sweep(engine).catch((error) => {
        // The writer reports a database that is away.
        if (!(error instanceof Stopped || (error instanceof DatabaseError && error.passing)))
          log.bug("retention", error);
      });
      if (!this.#stopping) await this.#stop.wait(Math.max(recheckMs, Math.min(sweepEveryMs, shortestMs / 4)));
    }
  }

  async #sweep(engine: Engine) {
    const batches = new Batches(this.#database, () => {
      if (this.#stopping || !engine.ready) throw new Stopped();
    });
    const [database] = await batches.run<{ now: number; days: number | null }>(sql`
      select extract(epoch from now())::float8 * 1000 as now,
        (select value::float8 from tabwatch.defaults where name = 'watchedRetentionDays') as days`);
    // One clock that is wrong removes nothing early.
    const clocks = [Date.now(), database?.now ?? 0];
    const olderThan = (days: number) =>
      new Sweep(batches, engine, Math.min(...clocks) - days * dayMs, Math.max(...clocks) + dayMs);
    const { retentionDays, watchedRetentionDays } = this.config;
    // An owner who has said how long to keep everything is not overruled by a default.
    const watchedDays = watchedRetentionDays ?? (retentionDays === null ? database?.days : null) ?? Infinity;
    if (watchedDays < (retentionDays ?? Infinity)) await olderThan(watchedDays).runOnWatched();
    if (retentionDays !== null) await olderThan(retentionDays).run();
  }

  stop() {
    this.#stopping = true;
    this.#stop.notify();
    return this.#database.close();
  }
}
