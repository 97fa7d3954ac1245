// Conditions on builds. An earlier release stored a name as it came, so `"abc\n"` and `"abc"` may both be there.
import { type SQLWrapper, sql } from "drizzle-orm";

/** Whether a stored name is this build's. The sums know each spelling, so an index on the stored names still serves. */
export const sameBuild = (stored: SQLWrapper, build: string | undefined) =>
  build
    ? sql`${stored} = any(array(
        select distinct build from tabwatch.build_counts
        where scope = '' and hour is null and tabwatch.trimmed(build) = ${build} union select ${build}::text))`
    : undefined;
