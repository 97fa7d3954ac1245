// Reads back what the core does not hold in memory.

import type { CommandRecord, Revocation, TabRecord, Tombstone } from "@tabwatch/presence";
import { prefixSeparators } from "@tabwatch/protocol";
import { type SQL, sql } from "drizzle-orm";
import { type Database, DatabaseError } from "../../db/database.ts";
import { exactCommand } from "../../db/exact-json.ts";
import { coveredBy } from "../../db/filters.ts";
import { commandJson, isEnrolled, roomJson, tabJson, wholeCommand, wholeRoom } from "../../db/records.ts";
import { inAnyOf, type Rooms, shardOf } from "../../db/shards.ts";
import { hashOf, userHash } from "../../db/tombstones.ts";
import type { Recalled, Recovered, RoomGroup, Wanted } from "../store.ts";

const list = (query: ReturnType<typeof sql>) =>
  sql`(select coalesce(json_agg(item), '[]') from (${query}) found(item))`;

const recoverTimeoutMs = 30_000;

/** One with no room is for every engine. */
type RecoveredRow = { list: string; room: string | null; record: unknown };

/** After a switchover a session may still reach a replica. Work that the replica has not received would be done again. */
function requirePrimary(database: Database, replica: unknown) {
  if (!replica) return;
  database.reopen();
  throw new DatabaseError(new Error("it is a replica"));
}

/** Gives a way to each engine's part. Each record is a row of its own, since one value holds only a gigabyte. */
export async function recover(database: Database, own: Rooms[]) {
  const ours = inAnyOf(own);
  const statement = sql`with commands as (
        select room, ${wholeCommand} as record from tabwatch.command_records where outcome = 'pending' and ${ours}),
      tabs as (
        select room, record from tabwatch.tab_records where not gone and ${ours}
        union all select room, record from tabwatch.tab_records where gone and (room, tab_id) in (
          select room, ${commandJson.text("bound.tab")} from commands
          union select room, ${roomJson.text("leader")} from tabwatch.room_records where active and ${ours}))
    select 'tabs' as list, room, record from tabs
    union all select 'commands', room, record from commands
    union all select 'rooms', room, ${wholeRoom} from tabwatch.room_records where room in (
      select room from tabs union select room from commands union select room from tabwatch.room_records where active and ${ours})
    union all select 'policies', null, to_jsonb(stored) from tabwatch.policy_records stored
    union all select 'monitored', null, null where exists (select from tabwatch.room_records where monitored and not active and ${ours})
    union all select 'replica', null, null where pg_is_in_recovery()`;
  const rows = await database.withTimeout(recoverTimeoutMs, (lent) => lent.rowsInOwnTime<RecoveredRow>(statement));
  requirePrimary(
    database,
    rows.some(({ list }) => list === "replica"),
  );
  const byShard = Map.groupBy(rows, ({ room }): Rooms => (room === null ? "all" : shardOf(room)));
  const rowsOf = (rooms: Rooms) => byShard.get(rooms) ?? [];
  return (rooms: Rooms) => toRecovered(rooms === "all" ? rows : [...rowsOf("all"), ...rowsOf(rooms)]);
}

function toRecovered(rows: RecoveredRow[]) {
  const recordsOf = (name: string) => rows.filter(({ list }) => list === name).map(({ record }) => record);
  const commands = (recordsOf("commands") as CommandRecord[]).map(exactCommand);
  const [rooms, tabs, policies] = ["rooms", "tabs", "policies"].map(recordsOf);
  return { rooms, tabs, commands, policies, othersMonitored: recordsOf("monitored").length > 0 } as Recovered;
}

/** The range is for the index. Each room under a prefix is the prefix itself, or goes on from a separator. */
function inheritsFrom(prefix: string) {
  const start = prefixSeparators.includes(prefix.slice(-1)) ? prefix : `${prefix}:`;
  const end = start.slice(0, -1) + String.fromCharCode(start.charCodeAt(start.length - 1) + 1);
  return sql`room ~>=~ ${prefix} and room ~<~ ${end} and ${coveredBy(sql`room`, prefix)}
    and ${isEnrolled} and ${roomJson.json("retired")} is distinct from 'true'`;
}

export async function listRooms(database: Database, own: Rooms, group: RoomGroup, after: string, limit: number) {
  const inGroup = group === "monitored" ? sql`monitored and not active` : inheritsFrom(group.prefix);
  const rows = await database.rows<{ room: string }>(sql`
    select room from tabwatch.room_records where room ~>~ ${after} and ${inGroup} and ${inAnyOf([own])}
    order by room using ~<~ limit ${limit}`);
  return rows.map(({ room }) => room);
}

/** The rows of a table whose key is one of `keys`, as a JSON array. */
function lookUp(table: string, keys: Record<string, string>[], item: SQL = sql`record`) {
  const columns = Object.keys(keys[0] ?? {});
  if (columns.length === 0) return sql`'[]'::json`;
  const shape = columns.map((column) => `${column} text`).join();
  return list(sql`select ${item} ${sql.raw(`from tabwatch.${table} where (${columns}) in`)}
    (select * from json_to_recordset(${JSON.stringify(keys)}::text::json) as wanted(${sql.raw(shape)}))`);
}

/** Those that name the token or the user of a row of `tab_records`. */
const revocationsOfTab = list(sql`select to_json(revoked) from tabwatch.revocations revoked
  where revoked.room = tab_records.room
    and (by, subject) in (('token', ${tabJson.text("grant.tokenId")}), ('user', user_id))`);

export async function recall(database: Database, wanted: Wanted[]): Promise<Recalled> {
  const rooms = [...new Set(wanted.map(({ room }) => room))].map((room) => ({ room }));
  const tabs = wanted.flatMap(({ room, tabs = [] }) => tabs.map((tab_id) => ({ room, tab_id })));
  const commands = wanted.flatMap(({ room, command: id }) => (id ? { room, id } : []));
  const broadcasts = wanted.flatMap(({ broadcast: key }) => (key ? { key } : []));
  const subjects = wanted.flatMap(({ room, grant }) => [
    ...(grant?.tokenId ? [{ room, by: "token", subject: grant.tokenId }] : []),
    ...(grant?.user ? [{ room, by: "user", subject: grant.user }] : []),
  ]);
  const named: Tombstone[] = [
    ...rooms.map(({ room }) => ({ kind: "room" as const, room, id: "" })),
    ...commands.map((command) => ({ kind: "command" as const, ...command })),
    ...wanted.flatMap(({ room, held = [] }) => held.map((id) => ({ kind: "tab" as const, room, id }))),
  ];
  const byHash = new Map(named.map((name) => [hashOf(name), name]));
  const users = wanted.flatMap(({ grant }) => (grant?.user ? userHash(grant.user) : []));
  const hashes = [...byHash.keys(), ...users].map((hash) => ({ hash }));
  const [row] = await database.rows<
    Omit<Recalled, "tabs"> & { tabs: [TabRecord, Revocation[]][]; replica: boolean }
  >(sql`select pg_is_in_recovery() as replica,
    ${lookUp("room_records", rooms, wholeRoom)} as rooms,
    ${lookUp("tab_records", tabs, sql`json_build_array(record, ${revocationsOfTab})`)} as tabs,
    ${lookUp("command_records", commands, wholeCommand)} as commands, ${lookUp("broadcast_records", broadcasts)} as broadcasts,
    ${lookUp("revocations", subjects, sql`to_json(revocations)`)} as revocations,
    ${lookUp("tombstones", hashes, sql`to_json(tombstones)`)} as erasures`);
  const { replica, ...recalled } = row as NonNullable<typeof row>;
  requirePrimary(database, replica);
  const tombstones = recalled.erasures.flatMap(({ hash, term, leases }) => {
    const name = byHash.get(hash);
    return name ? { ...name, term: term ?? 0, leases: leases ?? 0 } : [];
  });
  return {
    ...recalled,
    tabs: recalled.tabs.map(([record]) => record),
    commands: recalled.commands?.map(exactCommand),
    revocations: recalled.revocations.concat(recalled.tabs.flatMap(([, revocations]) => revocations)),
    tombstones,
  };
}
