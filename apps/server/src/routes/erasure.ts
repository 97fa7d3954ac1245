import { type Erased, erased, parseAs, pendingAfterMs, userId } from "@tabwatch/protocol";
import { z } from "zod";
import { ApiError } from "../api-error.ts";
import { route } from "./route.ts";

/** Proxies cut quiet requests. A long erasure is no 202, which a script would take for success. */
async function finished(erasure: Promise<Erased>) {
  const late = Promise.withResolvers<never>();
  const message = "The erasure is still under way. Send the request again to wait for its end.";
  const timer = setTimeout(() => late.reject(new ApiError(503, "erasing", message)), pendingAfterMs);
  return Promise.race([erasure, late.promise]).finally(() => clearTimeout(timer));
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
    handle({ c, engine, eraser, principal }) {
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
    handle: ({ engine, eraser, room }) => finished(eraser.erase(engine, { room })),
  }),
];
