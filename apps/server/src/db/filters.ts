// Conditions on rooms and on text, for the queries that list things.
import { maxNameLength, prefixSeparators } from "@tabwatch/protocol";
import { and, type SQLWrapper, sql } from "drizzle-orm";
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
 * Whether `folded` text contains the part, in any letter case. Letters beyond ASCII need a regular expression, whose cost
 * for each row grows with its length. So in a part that is longer than any name, those letters must match exactly.
 */
export function contains(text: SQLWrapper, part: string | undefined) {
  if (!part) return undefined;
  const literal = part.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const pattern = literal.replace(/(?!\p{ASCII})\p{Changes_When_Casemapped}/gu, anyCase);
  if (pattern === literal || part.length > maxNameLength) return sql`strpos(${text}, ${folded(sql`${part}`)}) > 0`;
  return sql`${text} ~ ${folded(sql`${pattern}`)}`;
}
