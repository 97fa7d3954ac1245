import { BadInput, parseAs, parseJson, prefixSeparators } from "@tabwatch/protocol";
import { and, type SQLWrapper, sql } from "drizzle-orm";
import type { z } from "zod";

/** `prefixCovers`, in SQL. */
export function coveredBy(room: SQLWrapper, prefix: string | null | undefined) {
  if (!prefix) return undefined;
  if (prefixSeparators.includes(prefix.slice(-1))) return sql`starts_with(${room}, ${prefix})`;
  return sql`(${room} = ${prefix} or starts_with(${room}, ${`${prefix}:`}))`;
}

/** The rooms that a read is about. `within` is the key's own prefix. */
export type Scope = { within: string | null; prefix?: string; room?: string };

export const inScope = (column: SQLWrapper, { within, prefix, room }: Scope) =>
  and(coveredBy(column, within), coveredBy(column, prefix), room ? sql`${column} = ${room}` : undefined) ?? sql`true`;

/** Every room in the scope starts with it. Empty if there is none. */
export const narrowestPrefix = ({ within, prefix = "" }: Scope) =>
  within && within.length > prefix.length ? within : prefix;

export const contains = (lowerCase: SQLWrapper, part: string | undefined) =>
  part ? sql`strpos(${lowerCase}, lower(${part})) > 0` : undefined;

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
