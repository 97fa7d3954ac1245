// Where in the journal a range of time lies. A clock can be set back, so `at` does not always rise with `seq`.
import type { TimeRange } from "@tabwatch/protocol";
import { sql } from "drizzle-orm";
import type { PostgresJsDatabase } from "drizzle-orm/postgres-js";
import { periodOf } from "../../db/indexed.ts";
import { inTimeRange } from "../../db/time-range.ts";

type Bounds = { after: number; before: number };

const period = periodOf(sql`at`);

/** Narrows the bounds to the first and last event of the periods that the range touches, stepping through their index. */
export async function narrowToTime(db: PostgresJsDatabase, { since, until, after, before }: TimeRange & Bounds) {
  const first = periodOf(sql`${since ?? "-infinity"}::text::timestamptz`);
  const firstPeriod = (where: unknown) => sql`(
    select ${period} from tabwatch.events where ${where} and ${inTimeRange(period, { until }) ?? sql`true`} order by 1 limit 1)`;
  // Ordered by both columns, which only that index can give.
  const edge = (comparison: string, order: string) => sql`(
    select seq from tabwatch.events where ${period} ${sql.raw(comparison)} start
    order by ${period} ${sql.raw(order)}, seq ${sql.raw(order)} limit 1)`;
  const [found] = await db.execute<{ low: number | null; high: number | null }>(sql`
    with recursive periods(start) as (
      select ${firstPeriod(sql`${period} >= ${first}`)}
      union all select ${firstPeriod(sql`${period} > start`)} from periods where start is not null)
    select min(${edge(">=", "asc")})::float8 as low, max(${edge("<=", "desc")})::float8 as high
    from periods where start is not null`);
  return { after: Math.max(after, (found?.low ?? before) - 1), before: Math.min(before, (found?.high ?? after) + 1) };
}
