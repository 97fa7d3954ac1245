// Finds all that a page of events should hold, without reading through the journal for it.
import { and, type SQL, sql } from "drizzle-orm";
import type { PostgresJsDatabase } from "drizzle-orm/postgres-js";
import { inScope, narrowestPrefix, type Scope } from "../../db/filters.ts";
import { roomRecords } from "../../db/schema.ts";

export type EventSearch = Scope & {
  tab?: string;
  kind?: string;
  state?: string;
  /** Both bounds are exclusive. */
  after: number;
  before: number;
  newestFirst: boolean;
  count: number;
};

/** How many events are tried in order before the search goes by room. */
export const probeRows = 2000;
/** Looking into one room costs about as much as trying this many in order, so many rooms earn a longer try. */
const rowsPerRoom = 25;

const room = sql`room`;
const orderOf = ({ newestFirst }: EventSearch) => sql.raw(newestFirst ? "seq desc" : "seq");

/** With `seq` alone to give, an index that has the filter's columns is enough, and the planner prefers it. */
function matches(search: EventSearch, rooms: SQL | undefined, count = search.count, columns = sql`seq`) {
  const { tab, kind, state, after, before } = search;
  const where = and(
    sql`seq > ${after} and seq < ${before}`,
    tab ? sql`tab_id = ${tab}` : undefined,
    kind ? sql`kind = ${kind}` : undefined,
    state ? sql`state = ${state}` : undefined,
    rooms,
  );
  return sql`select ${columns} from tabwatch.events where ${where} order by ${orderOf(search)} limit ${count}`;
}

/** Steps from room to room in the index. A page lies within the `count` rooms whose first match is nearest. */
function roomByRoom(search: EventSearch, prefix: string) {
  const firstRoom = (where: SQL) =>
    sql`(select room from tabwatch.events where starts_with(room, ${prefix}) and ${where} order by room using ~<~ limit 1)`;
  const nearest = sql`order by ${orderOf(search)} limit ${search.count}`;
  return sql`
    with recursive rooms(name) as (
      select ${firstRoom(sql`true`)} union all select ${firstRoom(sql`room ~>~ name`)} from rooms where name is not null)
    select seq from (
      select name from rooms, lateral (${matches(search, sql`room = name`, 1)}) first
      where ${inScope(sql`name`, search)} ${nearest}
    ) near, lateral (${matches(search, sql`room = name`)}) found ${nearest}`;
}

/**
 * Gives the first `count` matches. `read` runs a query for their numbers within its own statement,
 * so that an erasure never leaves a page short that has more behind it.
 */
export async function searchEvents<Row>(
  db: PostgresJsDatabase,
  search: EventSearch,
  read: (numbers: SQL) => PromiseLike<Row[]>,
) {
  const { tab, kind, state, after, before, count } = search;
  const prefix = narrowestPrefix(search);
  const direct = matches(search, inScope(room, search));
  const oneIndexHasAll = tab || (search.room ? !(kind || state) : !prefix);
  if (oneIndexHasAll || before - after <= probeRows) return read(direct);

  /** The nearest events of this kind and state settle it if the rooms are busy, or if they are all there are. */
  async function amongNearest(rows: number) {
    const nearest = sql`
      select seq from (${matches(search, undefined, rows, sql`seq, room`)}) nearest
      where ${inScope(room, search)} order by ${orderOf(search)} limit ${count}`;
    const found = await read(nearest);
    if (found.length === count) return found;
    const beyond = await db.execute(sql`${matches(search, undefined, 1)} offset ${rows}`);
    // Read again, since there may have been more of them before an erasure.
    return beyond.length === 0 ? read(nearest) : null;
  }

  const near = await amongNearest(probeRows);
  if (near) return near;
  if (search.room) return read(direct);
  const rows = rowsPerRoom * (await db.$count(roomRecords, inScope(room, search)));
  return (rows > probeRows && (await amongNearest(rows))) || read(roomByRoom(search, prefix));
}
