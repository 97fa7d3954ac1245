// How builds have fared. It needs only the database, so a standby serves it too.
import {
  type BuildCounts,
  type BuildsPage,
  type BuildView,
  type buildsQuery,
  type CrashesPage,
  type CrashView,
  type crashesQuery,
  prefixSeparators,
  type TrendView,
  type trendQuery,
} from "@tabwatch/protocol";
import { and, desc, eq, isNull, ne, sql } from "drizzle-orm";
import { z } from "zod";
import type { Database } from "../../db/database.ts";
import { inScope, narrowestPrefix, type Scope } from "../../db/filters.ts";
import { page, positionOf } from "../../db/paging.ts";
import { loads } from "../../db/schema.ts";

const room = sql`room`;
/** A position as `toISOString` writes it. PostgreSQL has no year 0, and refuses a long fraction. */
const timeAndName = z.tuple([z.iso.datetime({ precision: 3 }).regex(/^(?!0000)/), z.string()]);
const isoOf = (time: string) => new Date(time).toISOString();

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

const countColumns: Record<keyof BuildCounts, string> = {
  loads: "loads",
  hungLoads: "hung_loads",
  crashedConfirmed: "crashed_confirmed",
  crashedProbable: "crashed_probable",
  vanishedWhileHung: "vanished_while_hung",
  vanishedOtherwise: "vanished_otherwise",
  neverReady: "never_ready",
};
const sums = (from: (name: string, column: string) => string) =>
  sql.raw(
    Object.entries(countColumns)
      .map(([name, column]) => `sum(${from(name, column)})::float8 as "${name}"`)
      .join(),
  );

const sumOver = (rooms: string) => sql`tabwatch.build_counts where scope = ${rooms} and hour is null and loads > 0`;

/** The fewest rows that have the scope's counts. */
function countsOf(scope: Scope) {
  const prefix = narrowestPrefix(scope);
  if (!scope.room && !prefix) return sumOver("");
  const hours = sql`tabwatch.build_health where ${inScope(room, scope)}`;
  const [name] = prefix.split(":");
  const group = `${name}:`;
  const isGroup = prefix === group || (prefix === name && !prefixSeparators.includes(prefix.slice(-1)));
  if (scope.room || !isGroup) return hours;
  // `doc` covers the room `doc` as well as the group `doc:`.
  const columns = sql.raw(`build, browser, first_at, ${Object.values(countColumns)}`);
  return sql`(
    select ${columns} from ${sumOver(group)} and ${inScope(sql`scope`, scope)}
    union all select ${columns} from ${hours} and room = ${name}) counts`;
}

/** The newest build first. */
export async function readBuilds(
  database: Database,
  { after, limit, ...scope }: z.output<typeof buildsQuery> & Scope,
): Promise<BuildsPage> {
  const from = positionOf(timeAndName, after);
  const found = await database.rows<BuildView>(sql`
    select build, to_json(min(first_at)) as "firstAt", ${sums((name) => `"${name}"`)},
      json_agg(to_jsonb(browsers) - 'build' - 'first_at' order by loads desc, browser) as browsers
    from (select build, browser, min(first_at) as first_at, ${sums((_, column) => column)}
      from ${countsOf(scope)} group by build, browser) browsers
    group by build
    having ${from ? sql`(min(first_at), coalesce(build, '')) < (${from[0]}::text::timestamptz, ${from[1]})` : sql`true`}
    order by min(first_at) desc, coalesce(build, '') desc limit ${limit + 1}`);
  const builds = found.map((build) => ({ ...build, firstAt: isoOf(build.firstAt) }));
  const { rows, next } = page(builds, limit, ({ firstAt, build }) => [firstAt, build ?? ""]);
  return { builds: rows, next };
}

/** The newest first. */
export async function readCrashes(
  database: Database,
  query: z.output<typeof crashesQuery> & Scope,
): Promise<CrashesPage> {
  const { after, limit, without, certainty } = query;
  const { room, tabId: tab, load, endedAt: at, cause, build, browser, url, census } = loads;
  const from = positionOf(timeAndName, after);
  const where = and(
    sql`fate = 'crashed'`,
    inScope(room, query),
    query.build ? eq(build, query.build) : undefined,
    query.browser ? eq(browser, query.browser) : undefined,
    without && without !== "browser" ? isNull(build) : undefined,
    without && without !== "build" ? isNull(browser) : undefined,
    certainty && (certainty === "probable" ? eq : ne)(cause, "probable"),
    from && sql`(${at}, ${room} || ' ' || ${load}) < (${from[0]}::text::timestamptz, ${from[1]})`,
  );
  const found = await database.run((db) =>
    db
      .select({ room, tab, load, at, cause, build, browser, url, census })
      .from(loads)
      .where(where)
      .orderBy(desc(at), desc(sql`${room} || ' ' || ${load}`))
      .limit(limit + 1),
  );
  const crashes = found.map((crash) => ({ ...crash, at: crash.at?.toISOString() }) as CrashView);
  const { rows, next } = page(crashes, limit, (crash) => [crash.at, `${crash.room} ${crash.load}`]);
  return { crashes: rows, next };
}
