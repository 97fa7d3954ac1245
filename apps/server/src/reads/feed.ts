import { BadInput, type EventsPage, type eventsQuery } from "@tabwatch/protocol";
import { and, desc, eq, gt, lt, lte, sql } from "drizzle-orm";
import type { z } from "zod";
import { CursorExpired } from "../api-error.ts";
import { Bell } from "../bell.ts";
import type { Database } from "../db/database.ts";
import { events, journalHeads } from "../db/schema.ts";
import { leaseName } from "../writer/lease.ts";
import { inScope } from "./filters.ts";

export type FeedQuery = z.output<typeof eventsQuery> & { within: string | null };

/** The `seq` of the last event that retention removed, or 0. A cursor below it has missed events. */
export const journalFloor = sql`coalesce((select seq from tabwatch.journal_floors where name = ${leaseName}), 0)::float8`;

/** Reads the journal. One writer commits it in order, so a reader that follows `seq` skips nothing. */
export class Feed {
  readonly #bell = new Bell();
  #head = 0;
  closed = false;

  constructor(private readonly database: Database) {}

  advance(seq: number) {
    if (seq <= this.#head) return;
    this.#head = seq;
    this.#bell.ring();
  }

  close() {
    this.closed = true;
    this.#bell.ring();
  }

  /** Resolves to whether there is something past the cursor, as soon as there is or after `ms`. */
  async grown(cursor: string, ms: number) {
    if (this.#head <= Number(cursor) && !this.closed) await this.#bell.wait(ms);
    return this.#head > Number(cursor);
  }

  async #requireKept(after: number) {
    const [{ floor = 0 } = {}] = await this.database.rows<{ floor: number }>(sql`select ${journalFloor} as floor`);
    if (after < floor) throw new CursorExpired(String(floor));
  }

  async read({ tab, kind, state, before, after, last, limit, ...scope }: FeedQuery): Promise<EventsPage> {
    if (after && !/^\d{1,15}$/.test(after)) throw new BadInput("after: must be a cursor that this server gave");
    const tail = after ? undefined : last;
    const expected = this.#head;
    const { head, found } = await this.database.run(async (db) => {
      const [{ seq: head = 0 } = {}] = await db.select().from(journalHeads).where(eq(journalHeads.name, leaseName));
      const where = and(
        gt(events.seq, Number(after ?? 0)),
        lte(events.seq, head),
        before === undefined ? undefined : lt(events.seq, before),
        inScope(events.room, scope),
        state ? eq(events.state, state) : undefined,
        tab ? eq(events.tabId, tab) : undefined,
        kind ? eq(events.kind, kind) : undefined,
      );
      const order = tail === undefined ? events.seq : desc(events.seq);
      return {
        head,
        found: await db
          .select()
          .from(events)
          .where(where)
          .orderBy(order)
          .limit(tail ?? limit + 1),
      };
    });
    // Asked after the events, so that it covers whatever was removed before they were read.
    if (after) await this.#requireKept(Number(after));
    // The database has gone back, as after a failover. Streams would otherwise ask for the rest without pause.
    if (head < expected && this.#head === expected) this.#head = head;
    if (Number(after) > head)
      throw new BadInput("after: this cursor is ahead of the journal, so it is another database's");

    const rows = tail === undefined ? found.slice(0, limit) : found.reverse();
    const more = found.length > rows.length;
    const cursor = String(more ? rows.at(-1)?.seq : head);
    return {
      events: rows.map(({ seq, at, room, tabId, kind, state, data }) => ({
        seq,
        at: at.toISOString(),
        room,
        tab: tabId,
        kind,
        state,
        data,
      })),
      cursor,
      next: more ? cursor : null,
    };
  }
}
