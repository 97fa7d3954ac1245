// Keyset paging. A page's `next` encodes the position of its last row, and comes back as `after`.
import { BadInput, parseAs, parseJson } from "@tabwatch/protocol";
import { z } from "zod";

/** A position as `toISOString` writes it. PostgreSQL has no year 0, and refuses a long fraction. */
export const timeAndName = z.tuple([z.iso.datetime({ precision: 3 }).regex(/^(?!0000)/), z.string()]);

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
