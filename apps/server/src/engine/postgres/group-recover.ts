// Each recovery opens a connection and looks at every open tab, so the shards that a process takes together share one.
import { batchLoader } from "../../base/batch-loader.ts";
import type { Database } from "../../db/database.ts";
import type { Rooms } from "../../db/shards.ts";
import { recover } from "./read.ts";

export function groupRecover(database: Database) {
  const load = batchLoader((all: Rooms[]) => recover(database, all));
  return async (own: Rooms) => (await load(own))(own);
}
