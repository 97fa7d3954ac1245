// The README's ways to install. `npm test` takes the first, and `npm run installs` all of them.
import { cpSync, existsSync, mkdirSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "../../support/fixtures.ts";
import { blocksOf, root, run, scratch, start, userEnv } from "../../support/packages.ts";
import { freePort } from "../../support/ports.ts";
import { badge, row, untilRead, visit } from "../dashboard/stage.ts";

const ways = (await blocksOf("README.md", "sh", "Install it"))[0].split("\n");
const runtimes = { node: ["node", "nodejs", "npm", "npx"], bun: ["bun", "bunx"] };

/** Fills `bin` with the machine's programs, less the other runtime and any Tabwatch that is installed already. */
function linkPrograms(bin: string, runtime: string) {
  const taken = new Set(["tabwatch", ...runtimes[runtime === "bun" ? "node" : "bun"]]);
  mkdirSync(bin);
  for (const folder of userEnv.PATH.split(":").filter(existsSync)) {
    for (const name of readdirSync(folder)) {
      if (!taken.has(name)) symlinkSync(join(folder, name), join(bin, name));
      taken.add(name);
    }
  }
  if (!taken.has("bun")) symlinkSync(process.execPath, join(bin, "bun"));
}

/** A clone whose one commit is the working tree. */
async function makeClone(clone: string) {
  const files = (await run(root, "git ls-files --cached --others --exclude-standard")).trim().split("\n");
  for (const file of files) if (existsSync(join(root, file))) cpSync(join(root, file), join(clone, file));
  await run(clone, "git init -q && git add . && git -c user.name=test -c user.email=test@localhost commit -qm test");
}

for (const way of process.env.EVERY_INSTALL ? ways : ways.slice(0, 1)) {
  const runtime = way.startsWith("bun") ? "bun" : "node";

  test(`with only ${runtime}, a tab shows in the dashboard after ${way}`, async ({ page, context, site }) => {
    test.setTimeout(240_000);
    using home = scratch();
    using data = scratch();
    const [clone, bin] = [join(home.path, "clone"), join(home.path, "bin")];
    linkPrograms(bin, runtime);
    const env = {
      PATH: bin,
      npm_config_prefix: home.path,
      BUN_INSTALL_GLOBAL_DIR: join(home.path, "global"),
      BUN_INSTALL_BIN: bin,
      TABWATCH_DATA_DIR: data.path,
      DATABASE_URL: undefined,
      PORT: `${freePort()}`,
    };
    await makeClone(clone);
    await run(clone, way, env);
    rmSync(clone, { recursive: true });

    await using server = start(home.path, "exec tabwatch serve", env);
    try {
      const tag = await server.until("its snippet", () => server.output.match(/<link [^>]+>/)?.[0]);
      const app = await context.newPage();
      await app.goto(site.page({ body: tag }));
      await app.waitForFunction("window.Tabwatch?.tab.connection === 'connected'");
      const id = await app.evaluate<string>("Tabwatch.tab.id");

      await page.bringToFront();
      await page.goto(server.output.match(/http\S+#ticket=\S+/)[0]);
      await untilRead(page);
      await visit(page, "/rooms/dev");
      await expect(badge(row(page, id), "present")).toBeVisible();
      expect(await run(home.path, "tabwatch tabs dev --json", env)).toContain(id);
    } finally {
      // Only a clean stop also stops the embedded database.
      server.signal("SIGTERM");
      await server.exited;
    }
    expect(await server.exited, server.output).toBe(0);
  });
}
