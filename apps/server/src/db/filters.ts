import { BadInput, maxNameLength, parseAs, parseJson, prefixSeparators } from "@tabwatch/protocol";
import { and, type SQLWrapper, sql } from "drizzle-orm";
import type { z } from "zod";
import { folded } from "./indexed.ts";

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

/** Forms that no change of case leads to. */
const otherForms: Record<string, string> = { σ: "ς", ß: "ẞ" };

function anyCase(letter: string) {
  const [lower, upper] = [letter.toLowerCase(), letter.toUpperCase()];
  const usual = upper.toLowerCase();
  return `(?:${[...new Set([letter, lower, upper, usual, otherForms[lower] ?? usual])].join("|")})`;
}

/**
 * Whether `folded` text has the part, in any case. Letters beyond ASCII need a pattern, which costs by its length for
 * each row, so a part that is longer than any name must have those as they are.
 */
export function contains(text: SQLWrapper, part: string | undefined) {
  if (!part) return undefined;
  const literal = part.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const pattern = literal.replace(/(?!\p{ASCII})\p{Changes_When_Casemapped}/gu, anyCase);
  if (pattern === literal || part.length > maxNameLength) return sql`strpos(${text}, ${folded(sql`${part}`)}) > 0`;
  return sql`${text} ~ ${folded(sql`${pattern}`)}`;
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
