import { expect, test } from "../../support/fixtures.ts";
import { openTab } from "../../support/sdk-tab.ts";
import { ADMIN_KEY } from "../../support/server.ts";
import { Tmux } from "../../support/tmux.ts";

test("top shows a real tab hang and recover, and its recording replays to the same frames", async ({
  realBrowser,
  server,
  site,
}) => {
  const connect = { url: server.url, token: await server.api.token("shop", { user: "山田太郎" }) };
  const { page, id } = await openTab(realBrowser, site, { connect });
  using tmux = new Tmux({ TABWATCH_URL: server.url, TABWATCH_KEY: ADMIN_KEY });
  tmux.enter("tabwatch.js top --record hang.jsonl");
  const seen = [await tmux.shows(/No tab is in trouble.*q quit/s)];

  const stalled = Promise.withResolvers<Response>();
  await page.stall(
    60_000,
    site.route("/slow", () => stalled.promise),
  );
  seen.push(await tmux.shows(new RegExp(`› ▲ hung .*山田太郎.* shop +${id.slice(0, 8)}`)));
  tmux.press("Enter");
  seen.push(await tmux.shows(/▲ hung for.*The main thread has not answered/s));

  stalled.resolve(new Response("done"));
  seen.push(await tmux.shows(/● present for.*▲ hung.*● present/s));
  tmux.press("Escape");
  seen.push(await tmux.shows("No tab is in trouble"));
  tmux.press("q");
  await expect.poll(() => tmux.read("#{alternate_on}")).toBe("0");
  await server.stop();

  const replayed = tmux.replayed("hang.jsonl");
  for (const frame of seen) {
    expect(replayed).toContain(frame);
    replayed.splice(0, replayed.indexOf(frame));
  }
});
