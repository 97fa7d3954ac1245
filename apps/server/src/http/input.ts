// Reads a request's room, query and JSON body, and refuses what would be dropped or changed unnoticed.
import {
  BadInput,
  parseArgs,
  parseAs,
  parseJson,
  refuseEmptyRange,
  requireFewValues,
  roomName,
} from "@tabwatch/protocol";
import type { Context } from "hono";
import { z } from "zod";

/** Any other fault of the JSON is left to its own parser. */
export function refuseRoundedNumbers(json: string) {
  try {
    parseArgs(json);
  } catch (error) {
    if (error instanceof RangeError) throw new BadInput(error.message);
  }
}

/** Whatever its content type, since beacons and `curl -d` send others. An empty body is an empty object. */
export function readBody(text: string, keyless: boolean) {
  const json = text.trimStart() || "{}";
  if (keyless) requireFewValues(json);
  const value = parseJson(json, () => ["args"]);
  // A page's numbers are JavaScript's already.
  if (!keyless) refuseRoundedNumbers(json);
  return value;
}

const noQuery = z.object({});
const cacheBuster = "_";

const isList = (field: z.core.$ZodType) =>
  (field instanceof z.ZodOptional ? field.unwrap() : field) instanceof z.ZodArray;

/** `?user=&state=` filters nothing. A mistyped or repeated filter would give a wrong answer, so it is refused. */
export function readQuery(c: Context, schema: z.ZodObject = noQuery) {
  const known = Object.keys(schema.shape);
  const query: Record<string, unknown> = {};
  for (const [name, typed = []] of Object.entries(c.req.queries())) {
    if (name === cacheBuster) continue;
    if (!known.includes(name)) {
      throw new BadInput(`${name}: this route takes ${known.length > 0 ? `only ${known.join(", ")}` : "no query"}`);
    }
    const values = typed.flatMap((value) => value.trim() || []);
    const list = isList(schema.shape[name]);
    if (values.length > 1 && !list) throw new BadInput(`${name}: is given more than once, and takes one value`);
    if (values.length > 0) query[name] = list ? values : values[0];
  }
  const parsed = parseAs(schema, query);
  refuseEmptyRange(parsed);
  return parsed;
}

/** Hono keeps an escape that it cannot decode as text, which would give one room two addresses. */
function requireWellEscaped(url: string) {
  try {
    decodeURIComponent(/\/api\/rooms\/([^/?]*)/.exec(url)?.[1] ?? "");
  } catch {
    throw new BadInput("room: must be percent-encoded UTF-8 in a path, with %25 for a percent sign");
  }
}

export function readRoom(c: Context) {
  const room = c.req.param("room");
  if (room?.includes("%")) requireWellEscaped(c.req.url);
  const { error } = roomName.optional().safeParse(room);
  if (error) throw new BadInput(`room: ${error.issues[0]?.message}`);
  return room;
}
