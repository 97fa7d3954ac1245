// What retention and erasure share. Each batch is one short statement, so a frozen process holds no lock.
import { type SQL, sql } from "drizzle-orm";
import { Database } from "./database.ts";

/** A command may bring a large `Blob` with it, and a tab's record is far larger than an event. */
export const batchRows = { events: 1000, records: 100 };

export const openChoreDatabase = (url: string) => new Database(url, { connections: 1, timeoutMs: 60_000 });

/** The strings as a `text[]`. */
export const textArray = (list: string[]) =>
  sql`array(select json_array_elements_text(${JSON.stringify(list)}::text::json))`;

export const recordset = (rows: object[], shape: string) =>
  sql`jsonb_to_recordset(${JSON.stringify(rows)}::text::jsonb) as given(${sql.raw(shape)})`;

/**
 * Takes the commands that the query `gone` gives out of their broadcasts, which stay so that their ids stay taken.
 * It is the last part of a `with` clause.
 */
export const leaveBroadcasts = sql`left_broadcasts as (
  update tabwatch.broadcast_records set record = jsonb_set(record, '{commands}', (
    select coalesce(jsonb_agg(command), '[]') from jsonb_array_elements(record -> 'commands') command
    where (command ->> 'room', command ->> 'id') not in (select room, id from gone)))
  where key = any(array(select distinct split_part(id, ':', 1) from gone)))`;

export class Batches {
  constructor(
    private readonly database: Database,
    /** Throws if the work must stop. */
    private readonly check: () => void,
  ) {}

  /** Rests for as long as the statement took, which leaves the journal at least half of the disk's time. */
  async run<Row extends Record<string, unknown>>(statement: SQL) {
    this.check();
    const sentAt = performance.now();
    const rows = await this.database.rowsInOwnTime<Row>(statement);
    await Bun.sleep(performance.now() - sentAt);
    return rows;
  }

  /** Gives each page that `query` finds after the last row of the one before, until one is empty. */
  async *pages<Row extends Record<string, unknown>>(query: (last: Row | undefined) => SQL) {
    for (let rows = await this.run<Row>(query(undefined)); rows.length > 0; ) {
      yield rows;
      rows = await this.run<Row>(query(rows.at(-1)));
    }
  }
}
