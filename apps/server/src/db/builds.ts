// Conditions on builds. An earlier release stored a name as it came, so `"abc\n"` and `"abc"` may both be there.
import { type SQLWrapper, sql } from "drizzle-orm";
import type { Database } from "./database.ts";

/** The sums know each spelling of a build's name. */
const spellings = (build: string) => sql`
  select build from tabwatch.build_counts
  where scope = '' and hour is null and tabwatch.trimmed(build) = ${build} union select ${build}::text`;

/** Whether a stored name is this build's. An index on the stored names still serves. */
export const sameBuild = (stored: SQLWrapper, build: string | undefined) =>
  build ? sql`${stored} = any(array(${spellings(build)}))` : undefined;

/** For a query with a limit. The planner must see the names, or it scans the table in order and hopes for an early match. */
export const readSpellings = async (database: Database, build: string) =>
  (await database.rows<{ build: string }>(spellings(build))).map((row) => row.build);
