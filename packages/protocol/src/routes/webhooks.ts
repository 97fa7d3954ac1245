import { pageQuery } from "../api/resources.ts";
import { createdWebhook, skipRequest, webhookRequest, webhooksPage } from "../api/webhooks.ts";
import type { RouteTable } from "./route.ts";

export const webhookRoutes = {
  listWebhooks: {
    summary: "List webhooks, each with its cursor, backlog and last error",
    method: "GET",
    path: "/api/webhooks",
    access: "admin",
    query: pageQuery,
    answer: webhooksPage,
    statuses: [200],
  },
  createWebhook: {
    summary: "Send events to a URL from now on, signed with a secret that is shown only in this answer",
    method: "POST",
    path: "/api/webhooks",
    access: "admin",
    body: webhookRequest,
    answer: createdWebhook,
    statuses: [200],
  },
  removeWebhook: {
    summary: "Remove a webhook, with its backlog",
    method: "DELETE",
    path: "/api/webhooks/:id",
    access: "admin",
    answer: null,
    statuses: [204],
  },
  resumeWebhook: {
    summary: "Try a webhook again now, also after a 410 or a Retry-After",
    method: "POST",
    path: "/api/webhooks/:id/resume",
    access: "admin",
    answer: null,
    statuses: [204],
  },
  skipWebhookEvent: {
    summary: "Pass over the event that a webhook is to be sent next",
    method: "POST",
    path: "/api/webhooks/:id/skip",
    access: "admin",
    body: skipRequest,
    answer: null,
    statuses: [204],
  },
} as const satisfies RouteTable;
