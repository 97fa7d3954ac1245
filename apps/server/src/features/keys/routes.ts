import {
  createdKey,
  keyRequest,
  keysPage,
  mintedToken,
  pageQuery,
  parseAs,
  tokenId,
  tokenRequest,
  userId,
  uuid,
} from "@tabwatch/protocol";
import { z } from "zod";
import { ApiError } from "../../base/api-error.ts";
import { page, positionOf } from "../../db/filters.ts";
import { requireCovered, route } from "../../http/route.ts";

export const credentialRoutes = [
  route({
    name: "mintToken",
    summary: "Mint a token that lets a page be a tab in the room",
    method: "POST",
    path: "/api/rooms/:room/tokens",
    access: "operator",
    body: tokenRequest,
    answer: mintedToken,
    statuses: [200],
    handle: ({ tokens, room, body }) => tokens.mint(room, body),
  }),
  route({
    name: "revokeToken",
    summary: "Revoke a token, and close its tabs' sockets",
    method: "DELETE",
    path: "/api/rooms/:room/tokens/:id",
    access: "operator",
    answer: null,
    statuses: [204],
    handle: ({ c, engine, room }) =>
      engine.revoke({ room, by: "token", subject: parseAs(z.object({ id: tokenId }), c.req.param()).id }),
  }),
  route({
    name: "revokeUserTokens",
    summary: "Revoke all tokens that were issued to a user so far",
    method: "DELETE",
    path: "/api/rooms/:room/tokens",
    access: "operator",
    query: z.object({ user: userId }),
    answer: null,
    statuses: [204],
    handle: ({ engine, room, query }) => engine.revoke({ room, by: "user", subject: query.user }),
  }),
  route({
    name: "listKeys",
    summary: "List keys",
    method: "GET",
    path: "/api/keys",
    access: "admin",
    query: pageQuery,
    answer: keysPage,
    statuses: [200],
    async handle({ keys, principal, query: { after, limit } }) {
      const found = await keys.list(principal.prefix, positionOf(z.string(), after), limit + 1);
      const { rows, next } = page(found, limit, ({ id }) => id);
      return { keys: rows, next };
    },
  }),
  route({
    name: "createKey",
    summary: "Make a key, which is shown only in this answer",
    method: "POST",
    path: "/api/keys",
    access: "admin",
    body: keyRequest,
    answer: createdKey,
    statuses: [200],
    handle({ keys, principal, body }) {
      // A key makes none that reaches further or lasts longer than itself.
      const prefix = body.prefix ?? principal.prefix;
      if (prefix !== null) requireCovered(principal, prefix);
      return keys.create({ ...body, prefix }, principal.expiresAt);
    },
  }),
  route({
    name: "revokeKey",
    summary: "Revoke a key",
    method: "DELETE",
    path: "/api/keys/:id",
    access: "admin",
    answer: null,
    statuses: [204],
    async handle({ c, keys, principal }) {
      const id = uuid.safeParse(c.req.param("id")).data;
      if (!id || !(await keys.revoke(id, principal.prefix)))
        throw new ApiError(404, "not-found", "There is no such key.");
    },
  }),
];
