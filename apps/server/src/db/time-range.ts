import type { TimeRange } from "@tabwatch/protocol";
import { and, type SQLWrapper, sql } from "drizzle-orm";

/** `since` is inclusive and `until` exclusive. Undefined if there is neither. */
export const inTimeRange = (time: SQLWrapper, { since, until }: TimeRange) =>
  and(
    since ? sql`${time} >= ${since}::text::timestamptz` : undefined,
    until ? sql`${time} < ${until}::text::timestamptz` : undefined,
  );
