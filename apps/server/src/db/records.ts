// Records as the core knows them, with the large parts that have columns of their own.
import type { TabRecord } from "@tabwatch/presence";
import { sql } from "drizzle-orm";

export const wholeTab = sql<TabRecord>`jsonb_set(record, '{load,handlers}', coalesce(handlers, '[]'))`;
export const wholeCommand = sql`jsonb_set_lax(record, '{order,argsJson}', to_jsonb(args), true, 'return_target')`;
