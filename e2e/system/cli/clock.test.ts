import { expect, test } from "bun:test";
import { versionHeader } from "@tabwatch/protocol";
import { version } from "../../../package.json";
import { inTerminal, settingsFor } from "../../support/cli.ts";
import { hang, join } from "../../support/data-stage.ts";
import { useSuite } from "../../support/suite.ts";
import { Tmux } from "../../support/tmux.ts";

const suite = useSuite();

test("ages are counted by the server's clock, not by this machine's", async () => {
  await hang(suite.server, await join(suite.server, "shop"));
  // The server as it would answer with a clock that is three hours ahead.
  const ahead = (time) => new Date(Date.parse(time) + 3 * 3_600_000);
  using front = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch({ url, headers, signal }) {
      const { pathname, search } = new URL(url);
      const answer = await fetch(suite.server.url + pathname + search, { headers, signal });
      const type = answer.headers.get("content-type");
      const shifted = (text) => text.replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, (time) => ahead(time).toISOString());
      const date = ahead(answer.headers.get("date")).toUTCString();
      const body = type.includes("json") ? shifted(await answer.text()) : answer.body;
      return new Response(body, {
        status: answer.status,
        headers: { date, "content-type": type, [versionHeader]: version },
      });
    },
  });
  const settings = settingsFor({ url: front.url.origin });
  expect(await inTerminal(settings, ["tabs", "shop"], 120)).toMatch(/hung.*\d+s ago/);

  using tmux = new Tmux(settings, 100, 24);
  tmux.enter("tabwatch.js top shop");
  await tmux.shows(/hung +[1-9]\d* s/);
}, 30_000);
