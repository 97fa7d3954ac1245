import { BadInput, parseAs, parseJson, prefixSeparators } from "@tabwatch/protocol";
import { type Column, sql } from "drizzle-orm";
import type { z } from "zod";

/** `prefixCovers`, in SQL. */
export function coveredBy(room: Column, prefix: string | null | undefined) {
  if (!prefix) return undefined;
  if (prefixSeparators.includes(prefix.slice(-1))) return sql`starts_with(${room}, ${prefix})`;
  return sql`(${room} = ${prefix} or starts_with(${room}, ${`${prefix}:`}))`;
}

/** Cuts rows that were read with `limit + 1` down to a page, and says where the next one starts. */
export function page<Row>(rows: Row[], limit: number, position: (row: Row) => unknown) {
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  const next = last === undefined ? null : Buffer.from(JSON.stringify(position(last))).toString("base64url");
  return { rows: rows.slice(0, limit), next };
}

export function positionOf<Schema extends z.ZodType>(schema: Schema, after: string | undefined) {
  if (!after) return undefined;
  try {
    return parseAs(schema, parseJson(Buffer.from(after, "base64url").toString()));
  } catch {
    throw new BadInput("after: must be the `next` of an earlier page of this list");
  }
}
