import { createdWebhook, pageQuery, uuid, webhookRequest, webhooksPage } from "@tabwatch/protocol";
import { z } from "zod";
import { ApiError } from "../api-error.ts";
import { page, positionOf } from "../reads/filters.ts";
import { createWebhook, listWebhooks, removeWebhook } from "../webhooks/store.ts";
import { requireCovered, route } from "./route.ts";

export const webhookRoutes = [
  route({
    name: "listWebhooks",
    summary: "List webhooks, each with its cursor, backlog and last error",
    method: "GET",
    path: "/api/webhooks",
    access: "admin",
    query: pageQuery,
    answer: webhooksPage,
    statuses: [200],
    async handle({ database, principal, query: { after, limit } }) {
      const found = await listWebhooks(database, principal.prefix, positionOf(z.string(), after), limit + 1);
      const { rows, next } = page(found, limit, ({ id }) => id);
      return { webhooks: rows, next };
    },
  }),
  route({
    name: "createWebhook",
    summary: "Send events to a URL from now on, signed with a secret that is shown only in this answer",
    method: "POST",
    path: "/api/webhooks",
    access: "admin",
    body: webhookRequest,
    answer: createdWebhook,
    statuses: [200],
    async handle({ database, dispatcher, principal, body }) {
      const prefix = body.prefix ?? principal.prefix;
      if (prefix !== null) requireCovered(principal, prefix);
      const made = await createWebhook(database, { ...body, prefix });
      void dispatcher.refresh();
      return made;
    },
  }),
  route({
    name: "removeWebhook",
    summary: "Remove a webhook, with its backlog",
    method: "DELETE",
    path: "/api/webhooks/:id",
    access: "admin",
    answer: null,
    statuses: [204],
    async handle({ c, database, dispatcher, principal }) {
      const id = uuid.safeParse(c.req.param("id")).data;
      if (!id || !(await removeWebhook(database, id, principal.prefix)))
        throw new ApiError(404, "not-found", "There is no such webhook.");
      await dispatcher.removed(id);
    },
  }),
];
