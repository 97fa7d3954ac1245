import { cpSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { settingsFor } from "../../support/agent.ts";
import { expect, test } from "../../support/fixtures.ts";
import { blocksOf, root, run, scratch, start, userEnv } from "../../support/packages.ts";
import { freePort } from "../../support/ports.ts";
import { Server } from "../../support/server.ts";

test("the React example installs outside the checkout, and runs as documented", async ({ cluster, context }, info) => {
  test.setTimeout(240_000);
  const [setUp, install, develop, deploy, read] = await blocksOf("examples/react/README.md", "sh");
  const secret = { TABWATCH_TOKEN_SECRET: setUp.match(/SECRET=(\S+)/)[1] };
  await using server = await Server.start(await cluster.createDatabase(), secret);
  const { api } = server;

  using home = scratch();
  const app = join(home.path, "examples/react");
  cpSync(join(root, "examples/react"), app, { recursive: true, filter: (path) => !/(node_modules|dist)$/.test(path) });
  symlinkSync(join(root, "packages"), join(home.path, "packages"));
  symlinkSync(join(root, "apps/cli/bin/tabwatch.js"), join(home.path, "tabwatch"));
  const env = { ...secret, ...settingsFor(api), VITE_TABWATCH_URL: server.url, PATH: `${home.path}:${userEnv.PATH}` };
  await run(app, install, env);

  const complaints = [];
  context.on("weberror", (error) => complaints.push(error.error().message));
  context.on("console", (message) => /error|warning/.test(message.type()) && complaints.push(message.text()));

  // Only the development build runs effects twice.
  for (const script of [develop, deploy]) {
    await using backend = start(app, script, { ...env, PORT: `${freePort()}` });
    const address = await backend.until("its address", () => backend.output.match(/^Open (\S+)\n/m)?.[1]);
    const [first, second] = [await context.newPage(), await context.newPage()];
    await first.goto(address);
    await expect(first.getByRole("status")).toHaveText("This tab leads.");
    await second.goto(address);
    await expect(second.getByRole("listitem")).toHaveText(["ada is present, and leads"]);
    await second.getByRole("button", { name: "Take the lead" }).click();
    await expect(first.getByRole("status")).toHaveText("This tab follows.");
    await expect(second.getByRole("listitem")).toHaveText(["ada is present"]);
    await second.getByLabel("Note").fill("Buy milk");
    expect(await run(app, read, env)).toBe('"Buy milk"\n');
    await second.screenshot({ path: info.outputPath("notes.png") });

    const { tabs } = await api.tabs("notes");
    expect(tabs).toMatchObject([
      { user: "ada", loads: 1 },
      { user: "ada", loads: 1 },
    ]);
    await Promise.all([first.close(), second.close()]);
    for (const { id } of tabs) await api.untilTab("notes", id, { gone: true });
  }
  expect(complaints).toEqual([]);
});
