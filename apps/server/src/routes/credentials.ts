import { keyRequest, pageQuery, parseAs, tokenId, tokenRequest, userId, uuid } from "@tabwatch/protocol";
import { z } from "zod";
import { ApiError } from "../api-error.ts";
import { page, positionOf } from "../reads/filters.ts";
import { requireCovered, route } from "./route.ts";

export const credentialRoutes = [
  route({
    method: "POST",
    path: "/api/rooms/:room/tokens",
    access: "operator",
    body: tokenRequest,
    handle: ({ tokens, room, body }) => tokens.mint(room, body),
  }),
  route({
    method: "DELETE",
    path: "/api/rooms/:room/tokens/:id",
    access: "operator",
    handle: ({ c, engine, room }) =>
      engine.revoke({ room, by: "token", subject: parseAs(z.object({ id: tokenId }), c.req.param()).id }),
  }),
  route({
    method: "DELETE",
    path: "/api/rooms/:room/tokens",
    access: "operator",
    query: z.object({ user: userId }),
    handle: ({ engine, room, query }) => engine.revoke({ room, by: "user", subject: query.user }),
  }),
  route({
    method: "GET",
    path: "/api/keys",
    access: "admin",
    query: pageQuery,
    async handle({ keys, principal, query: { after, limit } }) {
      const found = await keys.list(principal.prefix, positionOf(z.string(), after), limit + 1);
      const { rows, next } = page(found, limit, ({ id }) => id);
      return { keys: rows, next };
    },
  }),
  route({
    method: "POST",
    path: "/api/keys",
    access: "admin",
    body: keyRequest,
    handle({ keys, principal, body }) {
      // A key makes none that reaches further or lasts longer than itself.
      const prefix = body.prefix ?? principal.prefix;
      if (prefix !== null) requireCovered(principal, prefix);
      return keys.create({ ...body, prefix }, principal.expiresAt);
    },
  }),
  route({
    method: "DELETE",
    path: "/api/keys/:id",
    access: "admin",
    async handle({ c, keys, principal }) {
      const id = uuid.safeParse(c.req.param("id")?.trim()).data;
      if (!id || !(await keys.revoke(id, principal.prefix)))
        throw new ApiError(404, "not-found", "There is no such key.");
    },
  }),
];
