import { BadInput, type Erased, erased, parseAs, pendingAfterMs, userId } from "@tabwatch/protocol";
import type { Context } from "hono";
import { z } from "zod";
import { ApiError } from "../../base/api-error.ts";
import type { IncomingBody } from "../../http/body.ts";
import { route } from "../../http/route.ts";

/** Proxies cut quiet requests. A long erasure is no 202, which a script would take for success. */
async function finished(erasure: Promise<Erased>) {
  const late = Promise.withResolvers<never>();
  const message = "The erasure is still under way. Send the request again to wait for its end.";
  const timer = setTimeout(() => late.reject(new ApiError(503, "erasing", message)), pendingAfterMs);
  return Promise.race([erasure, late.promise]).finally(() => clearTimeout(timer));
}

/** Whoever sends a filter expects less to go, and an erasure cannot be undone. */
async function refuseBody(incoming: IncomingBody) {
  if (!/^\s*(\{\s*\})?\s*$/.test(await incoming.text()))
    throw new BadInput("body: an erasure takes no filter, so nothing was erased");
}

/** A URL resolves `rooms/doc/holders/..` to `rooms/doc/`, so the release of a holder named `..` would erase the room. */
function refuseTrailingSlash(c: Context) {
  if (new URL(c.req.url).pathname.endsWith("/"))
    throw new BadInput("Nothing was erased. To erase the whole room, leave out the slash after its name.");
}

export const erasureRoutes = [
  route({
    name: "eraseUser",
    summary: "Erase a user from every room that the key covers, and revoke their tokens",
    method: "DELETE",
    path: "/api/users/:user",
    access: "admin",
    answer: erased,
    statuses: [200],
    async handle({ c, engine, eraser, principal, incoming }) {
      await refuseBody(incoming);
      const { user } = parseAs(z.object({ user: userId }), c.req.param());
      return finished(eraser.erase(engine, { user, prefix: principal.prefix }));
    },
  }),
  route({
    name: "eraseRoom",
    summary: "Erase a room, and revoke its tokens",
    method: "DELETE",
    path: "/api/rooms/:room",
    access: "admin",
    answer: erased,
    statuses: [200],
    async handle({ c, engine, eraser, room, incoming }) {
      refuseTrailingSlash(c);
      await refuseBody(incoming);
      return finished(eraser.erase(engine, { room }));
    },
  }),
];
