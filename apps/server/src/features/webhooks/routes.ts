import { createdWebhook, pageQuery, skipRequest, uuid, webhookRequest, webhooksPage } from "@tabwatch/protocol";
import { z } from "zod";
import { page, positionOf } from "../../db/filters.ts";
import { type Call, requireCovered, route } from "../../http/route.ts";
import {
  createWebhook,
  findWebhook,
  listWebhooks,
  noSuchWebhook,
  removeWebhook,
  resumeWebhook,
  skipEvent,
} from "./manage.ts";

/** The id in the path, if the key covers that webhook. */
async function coveredId({ c, database, principal }: Pick<Call, "c" | "database" | "principal">) {
  const id = uuid.safeParse(c.req.param("id")).data;
  if (!id) throw noSuchWebhook();
  return (await findWebhook(database, id, principal.prefix)).id;
}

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
      const made = await createWebhook(
        database,
        { ...body, prefix, confined: principal.prefix !== null },
        dispatcher.networks,
      );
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
    async handle(call) {
      const id = await coveredId(call);
      await removeWebhook(call.database, id);
      await call.dispatcher.removed(id);
    },
  }),
  route({
    name: "resumeWebhook",
    summary: "Try a webhook again now, also after a 410 or a Retry-After",
    method: "POST",
    path: "/api/webhooks/:id/resume",
    access: "admin",
    answer: null,
    statuses: [204],
    async handle(call) {
      const id = await coveredId(call);
      await call.dispatcher.amend(id, () => resumeWebhook(call.database, id));
    },
  }),
  route({
    name: "skipWebhookEvent",
    summary: "Pass over the event that a webhook is to be sent next",
    method: "POST",
    path: "/api/webhooks/:id/skip",
    access: "admin",
    body: skipRequest,
    answer: null,
    statuses: [204],
    async handle(call) {
      const id = await coveredId(call);
      await call.dispatcher.amend(id, () => skipEvent(call.database, id, call.body.seq));
    },
  }),
];
