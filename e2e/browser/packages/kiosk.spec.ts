import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { settingsFor } from "../../support/agent.ts";
import { expect, test } from "../../support/fixtures.ts";
import { blocksOf, root, run, scratch, userEnv } from "../../support/packages.ts";

test("the kiosk example runs as documented, even if it is up before the server", async ({
  server,
  site,
  page,
}, info) => {
  using bin = scratch();
  symlinkSync(join(root, "apps/cli/bin/tabwatch.js"), join(bin.path, "tabwatch"));
  const env = { ...settingsFor(server.api), PATH: `${bin.path}:${userEnv.PATH}` };
  const [, mint, drive] = await blocksOf("examples/kiosk/README.md", "sh");
  const html = await Bun.file(join(root, "examples/kiosk/index.html")).text();
  const headers = { "content-type": "text/html" };
  site.route("/", () => new Response(html.replace("http://127.0.0.1:7420", server.url), { headers }));
  const address = (await run(root, mint, env)).trim().replace("http://localhost:8080", site.origin);

  await page.route("**/tabwatch.js", (route) => route.abort(), { times: 1 });
  await page.goto(address);
  await expect(page.locator("time")).toHaveText(/\d/);
  await expect(page.getByRole("status")).toHaveText("Tabwatch: connected");
  const { tab: id } = await server.api.untilEvent("kiosk:lobby", { kind: "tab-state", state: "present" });
  await server.api.untilTab("kiosk:lobby", id, { leader: true, labels: { screen: "lobby" }, url: `${site.origin}/` });

  await run(root, drive, env);
  await expect(page.getByRole("heading")).toHaveText("Back at 2 pm");
  await page.screenshot({ path: info.outputPath("kiosk.png") });
  await run(root, "tabwatch run kiosk:lobby reload", env);
  await server.api.untilTab("kiosk:lobby", id, { state: "present", loads: 2 });

  await page.goto(site.origin);
  await expect(page.getByRole("status")).toHaveText("Tabwatch: token must be a JWT that names a room");
});
