import { viewCommand } from "@tabwatch/presence";
import { sql } from "drizzle-orm";
import type { Database } from "../../db/database.ts";
import { exactCommand } from "../../db/exact-json.ts";
import { commandRecords } from "../../db/schema.ts";

/** For commands that have left memory, and so are settled. */
export async function readCommands(database: Database, wanted: { room: string; id: string }[]) {
  if (wanted.length === 0) return [];
  const keys = sql`json_to_recordset(${JSON.stringify(wanted)}::text::json) as wanted(room text, id text)`;
  const rows = await database.run((db) =>
    db.select().from(commandRecords).where(sql`(room, id) in (select * from ${keys})`),
  );
  return rows.map(({ record }) => viewCommand(exactCommand(record)));
}
