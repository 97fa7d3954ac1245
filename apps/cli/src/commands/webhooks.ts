import type { WebhookView } from "@tabwatch/api";
import type { Command } from "commander";
import { connect } from "../client.ts";
import { allPages } from "../lists.ts";
import { addCommand, type JsonOption, list, nonEmpty } from "../options.ts";
import { printJson, printLines, say } from "../output/streams.ts";
import { type Column, printTable } from "../output/table.ts";
import { plain } from "../output/text.ts";

type AddOptions = JsonOption & { kind?: string[]; state?: string[]; prefix?: string };

const columns: Column<WebhookView>[] = [
  { title: "id", value: ({ id }) => id },
  { title: "url", value: ({ url }) => url, shrinksTo: 16 },
  { title: "backlog", value: ({ backlog, more }) => `${backlog}${more ? "+" : ""}` },
  { title: "error", value: ({ lastError }) => lastError && { text: lastError, colour: "red" }, shrinksTo: 12 },
  { title: "prefix", value: ({ prefix }) => prefix, shrinksTo: 8 },
  { title: "kinds", value: ({ kinds }) => kinds?.join(","), shrinksTo: 8 },
  { title: "states", value: ({ states }) => states?.join(","), shrinksTo: 8 },
];

export function addWebhooks(program: Command) {
  const webhooks = program.command("webhooks").description("list, add and remove webhooks");

  addCommand(webhooks, "list", "list the webhooks, with backlogs and errors", ["tabwatch webhooks"], {
    isDefault: true,
  }).action(async ({ json }: JsonOption) => {
    const webhooks = (await allPages(connect().listWebhooks)).flatMap((page) => page.webhooks);
    await (json ? printJson({ webhooks, next: null }) : printTable(columns, webhooks, "There is no webhook."));
  });

  addCommand(webhooks, "add <url>", "send events to a URL from now on, and print the secret that signs them", [
    "tabwatch webhooks add https://ops.example.com/tabwatch --state crashed,hung",
    "tabwatch webhooks add http://127.0.0.1:8787 --prefix kiosk --kind room-missing,room-recovered",
  ])
    .option("--kind <list>", "only events of these kinds", list)
    .option("--state <list>", "only tabs' events with these states, and other kinds that --kind names", list)
    .option("--prefix <prefix>", "only rooms under this prefix", nonEmpty)
    .action(async (url: string, { json, kind: kinds, state: states, prefix }: AddOptions) => {
      const made = await connect().createWebhook({ url, kinds, states, prefix });
      if (json) return void (await printJson(made));
      say(`Added webhook ${made.id}. Its secret is shown only this once.`);
      await printLines([plain(made.secret)]);
    });

  webhooks
    .command("remove <id>")
    .description("remove a webhook, by the id that `tabwatch webhooks` shows")
    .action(async (id: string) => {
      await connect().removeWebhook(id.trim());
      say(`Removed webhook ${id.trim()}.`);
    });
}
