import type { TimeRange } from "@tabwatch/protocol";
import { and, type SQLWrapper, sql } from "drizzle-orm";

/** A time as JSON from PostgreSQL has it, in the form that the API gives. */
export const isoOf = (time: string) => new Date(time).toISOString();

/** `since` is inclusive and `until` exclusive. Undefined if there is neither. */
export const inTimeRange = (time: SQLWrapper, { since, until }: TimeRange) =>
  and(
    since ? sql`${time} >= ${since}::text::timestamptz` : undefined,
    until ? sql`${time} < ${until}::text::timestamptz` : undefined,
  );
