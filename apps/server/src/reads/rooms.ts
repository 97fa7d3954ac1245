import { policyOf, type RoomRecord } from "@tabwatch/presence";
import type { RoomsPage, RoomView, roomsQuery } from "@tabwatch/protocol";
import { and, eq, gt, type SQL, sql } from "drizzle-orm";
import { z } from "zod";
import type { Database } from "../db/database.ts";
import { roomRecords } from "../db/schema.ts";
import { coveredBy, page, positionOf } from "./filters.ts";

const counts = sql<RoomView["counts"]>`(
  select coalesce(json_object_agg(state, tabs), '{}') from (
    select state, count(*) as tabs from tabwatch.tab_records tab
    where tab.room = room_records.room and not gone group by state) counted)`;

const view = ({ record, counts }: { record: RoomRecord; counts: RoomView["counts"] }): RoomView => ({
  room: record.name,
  leader: record.leader,
  term: record.term,
  counts,
  policy: policyOf(record),
});

const select = (database: Database, where: SQL | undefined, limit: number) =>
  database.run((db) =>
    db
      .select({ record: roomRecords.record, counts })
      .from(roomRecords)
      .where(where)
      .orderBy(roomRecords.room)
      .limit(limit),
  );

/** A room that was never used reads as an empty one. */
export async function readRoom(database: Database, name: string) {
  const [row] = await select(database, eq(roomRecords.room, name), 1);
  return view(row ?? { record: { name, leader: null, term: 0, policy: {} }, counts: {} });
}

export async function readRooms(
  database: Database,
  within: string | null,
  { prefix, after, limit }: z.output<typeof roomsQuery>,
): Promise<RoomsPage> {
  const { room } = roomRecords;
  const from = positionOf(z.string(), after);
  const where = and(coveredBy(room, within), coveredBy(room, prefix), from === undefined ? undefined : gt(room, from));
  const { rows, next } = page(await select(database, where, limit + 1), limit, ({ record }) => record.name);
  return { rooms: rows.map(view), next };
}
