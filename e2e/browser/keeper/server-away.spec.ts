import { writeFileSync } from "node:fs";
import { localKeyFile, localUrlFile } from "../../../packages/api/src/data-dir.ts";
import { startRelay } from "../../support/relay.ts";
import { ADMIN_KEY } from "../../support/server.ts";
import { until } from "../../support/wait.ts";
import { appPage, expect, html, releasedSdk, test } from "./stage.ts";

test("a page opens while the server is away, and joins later with what was typed", async ({
  server,
  site,
  keepers,
}) => {
  const browser = await keepers.startBrowser();
  using hanging = await startRelay(server.port);
  const ownToken = await server.api.token("own-token");
  hanging.hold();
  await server.stop();

  async function open(room: string, page: string, settings = {}, suffix = "#{token}") {
    const url = site.route(`/${room}`, () => html(`${page}<input id=field>`)) + suffix;
    keepers.start(room, ["--cdp", `${browser.port}`, "--url", url], settings);
    const target = await until(`the page of ${room}`, async () => (await browser.targetsAt(`/${room}`))[0]);
    await browser.type(target, "a draft");
    return { room, target };
  }
  const opened = await Promise.all([
    // A local server that has never run has written no key yet.
    open("refused", appPage(server), { TABWATCH_KEY: undefined }),
    open("hanging", appPage(hanging), { TABWATCH_URL: hanging.url }),
    open("own-token", appPage(hanging, `token: "${ownToken}"`), { TABWATCH_URL: hanging.url }, ""),
  ]);
  const unavailable = Bun.serve({ hostname: "127.0.0.1", port: server.port, fetch: () => html("Unavailable", 503) });
  const connect = `Tabwatch.connect({ url: "${server.url}", token: location.hash.slice(1) })`;
  opened.push(await open("unavailable", `<script>${releasedSdk}</script><script>${connect}</script>`));
  await unavailable.stop(true);

  writeFileSync(localKeyFile(keepers.dataDir), ADMIN_KEY);
  writeFileSync(localUrlFile(keepers.dataDir), server.url);
  await server.restart();
  hanging.release();
  for (const { room, target } of opened) {
    await keepers.present(room);
    expect(await browser.evaluate(target, "field.value"), room).toBe("a draft");
  }
  expect(keepers.log()).not.toMatch(/Reloaded|Closed|eyJ/);
});
