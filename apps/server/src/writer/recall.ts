// Reads back what the core does not hold in memory.
import type { Grant, Records, Revocation } from "@tabwatch/presence";
import { sql } from "drizzle-orm";
import type { Database } from "../db/database.ts";

export type Wanted = { room: string; tabs?: string[]; grant?: Grant | null };
export type Recalled = Records & { revocations: Revocation[] };

const list = (query: ReturnType<typeof sql>) =>
  sql`(select coalesce(json_agg(item), '[]') from (${query}) found(item))`;
const recordsOf = (rows: object[]) => sql`json_to_recordset(${JSON.stringify(rows)}::text::json)`;

const restoreTimeoutMs = 30_000;

/** All that a new writer carries on with: the tabs that are not gone, and their rooms. */
export async function recallLive(database: Database) {
  const live = sql`from tabwatch.tab_records where not gone or leader`;
  const [records] = await database.rows<Records>(
    sql`select ${list(sql`select record ${live}`)} as tabs,
      ${list(sql`select record from tabwatch.room_records where room in (select room ${live})`)} as rooms`,
    restoreTimeoutMs,
  );
  return records as Records;
}

async function recallMany(database: Database, wanted: Wanted[]) {
  const rooms = [...new Set(wanted.map(({ room }) => room))].map((room) => ({ room }));
  const tabs = wanted.flatMap(({ room, tabs = [] }) => tabs.map((tab_id) => ({ room, tab_id })));
  const subjects = wanted.flatMap(({ room, grant }) => [
    ...(grant?.tokenId ? [{ room, by: "token", subject: grant.tokenId }] : []),
    ...(grant?.user ? [{ room, by: "user", subject: grant.user }] : []),
  ]);
  const [recalled] = await database.rows<Recalled>(sql`select
    ${list(sql`select record from tabwatch.room_records
      join ${recordsOf(rooms)} as wanted(room text) using (room)`)} as rooms,
    ${list(sql`select record from tabwatch.tab_records
      join ${recordsOf(tabs)} as wanted(room text, tab_id text) using (room, tab_id)`)} as tabs,
    ${list(sql`select to_json(revocations) from tabwatch.revocations
      where (room, by, subject) in (select * from ${recordsOf(subjects)} as wanted(room text, by text, subject text))`)}
      as revocations`);
  return recalled as Recalled;
}

/** Gathers the look-ups that come together into one query, so that a crowd of tabs costs a few round trips. */
export class Recaller {
  #next: { wanted: Wanted[]; result: Promise<Revocation[]> } | null = null;
  #previous: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly database: Database,
    private readonly deliver: (records: Records) => void,
  ) {}

  /** Resolves once the records are delivered, to revocations among which are any that concern the grant. */
  recall(wanted: Wanted) {
    if (!this.#next) {
      const all: Wanted[] = [];
      const result = this.#previous.then(async () => {
        this.#next = null;
        const recalled = await recallMany(this.database, all);
        this.deliver(recalled);
        return recalled.revocations;
      });
      this.#previous = result.catch(() => {});
      this.#next = { wanted: all, result };
    }
    this.#next.wanted.push(wanted);
    return this.#next.result;
  }
}
