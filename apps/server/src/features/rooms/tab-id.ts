import { uuid } from "@tabwatch/protocol";
import type { Context } from "hono";
import { ApiError } from "../../base/api-error.ts";

export const noSuchTab = (room: string) => new ApiError(404, "not-found", `Room ${room} has no such tab.`);

/** The tab's id in the path. One that is no UUID names no tab. */
export function tabIdOf(c: Context, room: string) {
  const { data } = uuid.safeParse(c.req.param("id"));
  if (!data) throw noSuchTab(room);
  return data;
}
