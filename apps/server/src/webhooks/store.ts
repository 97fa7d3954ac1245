// Webhooks as an admin makes, sees and removes them.
import { BadInput, maxWebhooks, type WebhookView, type webhookRequest } from "@tabwatch/protocol";
import { and, eq, gt, sql } from "drizzle-orm";
import type { z } from "zod";
import { ApiError } from "../api-error.ts";
import type { Database } from "../db/database.ts";
import { webhooks } from "../db/schema.ts";
import { coveredBy } from "../reads/filters.ts";
import { leaseName } from "../writer/lease.ts";
import { allowedAddresses } from "./destination.ts";
import { newSigningSecret } from "./endpoint.ts";
import { readBacklog, type Webhook } from "./outbox.ts";

const lookupMs = 2000;

/** A name that does not resolve yet is accepted, since each delivery checks again. */
async function checkDestination(url: string) {
  await Promise.race([allowedAddresses(new URL(url)), Bun.sleep(lookupMs)]).catch((error) => {
    if (error instanceof BadInput) throw error;
  });
}

const distinct = <Word>(words: Word[] | null | undefined) => (words ? [...new Set(words)] : null);

export async function createWebhook(database: Database, request: z.output<typeof webhookRequest>) {
  const { url, kinds, states, prefix } = request;
  await checkDestination(url);
  const made = { id: crypto.randomUUID(), secret: newSigningSecret() };
  const cursor = sql`(select seq from tabwatch.journal_heads where name = ${leaseName})`;
  const fits = await database.run((db) =>
    db.transaction(async (tx) => {
      await tx.execute(sql`select pg_advisory_xact_lock(hashtext('tabwatch.webhooks'))`);
      if ((await tx.$count(webhooks)) >= maxWebhooks) return false;
      await tx
        .insert(webhooks)
        .values({ ...made, url, kinds: distinct(kinds), states: distinct(states), prefix, cursor });
      return true;
    }),
  );
  if (!fits) throw new ApiError(429, "over-limit", `One more would be over the limit maxWebhooks (${maxWebhooks}).`);
  return made;
}

export async function removeWebhook(database: Database, id: string, within: string | null) {
  const removed = await database.run((db) =>
    db
      .delete(webhooks)
      .where(and(eq(webhooks.id, id), coveredBy(webhooks.prefix, within)))
      .returning({ id: webhooks.id }),
  );
  return removed.length > 0;
}

/** A user name with no password is often a token, so both go. */
function withoutCredentials(text: string) {
  const url = new URL(text);
  if (url.username || url.password) Object.assign(url, { username: "***", password: "" });
  return url.href;
}

async function viewOf(database: Database, webhook: Webhook): Promise<WebhookView> {
  const { id, url, kinds, states, prefix, createdAt, cursor, failures, lastError } = webhook;
  return {
    id,
    url: withoutCredentials(url),
    kinds,
    states,
    prefix,
    createdAt: createdAt.toISOString(),
    cursor: String(cursor),
    ...(await readBacklog(database, webhook)),
    failures,
    lastError,
  };
}

export async function listWebhooks(
  database: Database,
  within: string | null,
  after: string | undefined,
  limit: number,
) {
  const rows = await database.run((db) =>
    db
      .select()
      .from(webhooks)
      .where(and(coveredBy(webhooks.prefix, within), after === undefined ? undefined : gt(webhooks.id, after)))
      .orderBy(webhooks.id)
      .limit(limit),
  );
  const views: WebhookView[] = [];
  // In turn, so that a long list takes only one of the API's connections.
  for (const webhook of rows) views.push(await viewOf(database, webhook));
  return views;
}
