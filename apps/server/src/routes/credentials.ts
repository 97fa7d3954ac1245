import { keyRequest, name, pageQuery, parseAs, storableText, tokenRequest } from "@tabwatch/protocol";
import { z } from "zod";
import { ApiError } from "../api-error.ts";
import { page, positionOf } from "../reads/filters.ts";
import { requireCovered, route } from "./route.ts";

const subject = name.overwrite(storableText);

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
    handle: ({ c, engine, room }) => engine.revoke({ room, by: "token", subject: parseAs(subject, c.req.param("id")) }),
  }),
  route({
    method: "DELETE",
    path: "/api/rooms/:room/tokens",
    access: "operator",
    query: z.object({ user: subject }),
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
      // A key makes none that reaches further than itself.
      const prefix = body.prefix ?? principal.prefix;
      if (prefix !== null) requireCovered(principal, prefix);
      return keys.create({ ...body, prefix });
    },
  }),
  route({
    method: "DELETE",
    path: "/api/keys/:id",
    access: "admin",
    async handle({ c, keys, principal }) {
      const id = parseAs(subject, c.req.param("id")).trim().toLowerCase();
      if (!(await keys.revoke(id, principal.prefix))) throw new ApiError(404, "not-found", "There is no such key.");
    },
  }),
];
