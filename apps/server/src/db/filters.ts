// Conditions on rooms and on text, for the queries that list things.
import { maxNameLength, prefixSeparators, uuid } from "@tabwatch/protocol";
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

/** A regular expression for the text in any letter case. Undefined where `folded` alone does the job. */
function caselessPattern(text: string) {
  const literal = text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const pattern = literal.replace(/(?!\p{ASCII})\p{Changes_When_Casemapped}/gu, anyCase);
  return pattern === literal || text.length > maxNameLength ? undefined : pattern;
}

/**
 * Whether `folded` text contains the part, in any letter case. Letters beyond ASCII need a regular expression, whose cost
 * for each row grows with its length. So in a part that is longer than any name, those letters must match exactly.
 */
export function contains(text: SQLWrapper, part: string | undefined) {
  if (!part) return undefined;
  const pattern = caselessPattern(part);
  return pattern ? sql`${text} ~ ${folded(sql`${pattern}`)}` : sql`strpos(${text}, ${folded(sql`${part}`)}) > 0`;
}

// The rest match as people type, and are for reading only. What erases, revokes or guards a command compares exactly.

/** The whole id, in any letter case. An index on `folded(column)` serves it. */
export function matchesUser(column: SQLWrapper, typed: string | undefined) {
  if (!typed) return undefined;
  const pattern = caselessPattern(typed);
  return pattern
    ? sql`${folded(column)} ~ ${folded(sql`${`^${pattern}$`}`)}`
    : sql`${folded(column)} = ${folded(sql`${typed}`)}`;
}

/** `chrome` is every version of Chrome, and `Chrome 14` is not `Chrome 140`. */
export function matchesBrowser(column: SQLWrapper, typed: string | undefined) {
  if (!typed) return undefined;
  const words = typed.replace(/[\s/]*(\d+)[\d.]*$/, " $1").replace(/\s+/g, " ");
  return sql`starts_with(${folded(column)} || ' ', ${folded(sql`${`${words} `}`)})`;
}

/** A tab's id, or its start as `tabIdStart` gives it. A plain index on the column serves it. */
export function matchesTab(column: SQLWrapper, start: string | undefined) {
  if (!start) return undefined;
  if (uuid.safeParse(start).success) return sql`${column} = ${start}`;
  // Danish and Norwegian sort `aa` as `å`, after `z`.
  const end = sql`greatest(${`${start}z`}::text, ${`${start}åå`}::text)`;
  return sql`(${column} between ${start} and ${end} and starts_with(${column}, ${start}))`;
}
