import type { TrendView, trendQuery } from "@tabwatch/protocol";
import { sql } from "drizzle-orm";
import type { z } from "zod";
import type { Database } from "../../db/database.ts";
import { inScope, type Scope } from "../../db/filters.ts";
import { isoOf } from "../../db/time-range.ts";

const room = sql`room`;

export async function readTrend(database: Database, { hours, ...scope }: z.output<typeof trendQuery> & Scope) {
  const first = sql`date_trunc('hour', now(), 'UTC') - make_interval(hours => ${hours - 1})`;
  const rows = await database.rows<TrendView["hours"][number]>(sql`
    select to_json(hour) as hour, (count(*) filter (where cause = 'hang'))::int as hangs,
      (count(*) filter (where cause not in ('hang', 'probable')))::int as "crashedConfirmed",
      (count(*) filter (where cause = 'probable'))::int as "crashedProbable"
    from generate_series(${first}, now(), '1 hour') hours(hour) left join (
      select at, 'hang' as cause from tabwatch.events
        where kind = 'tab-state' and state = 'hung' and at >= ${first} and ${inScope(room, scope)}
      union all select at, cause from tabwatch.crashes where at >= ${first} and ${inScope(room, scope)}
    ) trouble on date_trunc('hour', at, 'UTC') = hours.hour
    group by hours.hour order by hours.hour`);
  return { hours: rows.map((row) => ({ ...row, hour: isoOf(row.hour) })) } satisfies TrendView;
}
