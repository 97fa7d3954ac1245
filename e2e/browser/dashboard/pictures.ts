// `npm run pictures [-- FOLDER]`: takes the manual's pictures of the dashboard, with the seeded crowd as its data.
// With a folder, it saves every screen there instead.
import { join } from "node:path";
import { chromium } from "@playwright/test";
import { CHROMIUM_OFFLINE_FLAGS, findChromium } from "../../support/browser/programs.ts";
import { seedCrowd } from "../../support/crowd/index.ts";
import { startCluster } from "../../support/postgres.ts";
import { Server } from "../../support/server.ts";

await using cluster = await startCluster();
await using server = await Server.start(await cluster.createDatabase());
await using browser = await chromium.launch({ executablePath: findChromium(), args: CHROMIUM_OFFLINE_FLAGS });
using crowd = await seedCrowd(server);

const hung = crowd.open.find(({ state, user }) => state === "hung" && user);
const { crashes } = await server.api.json("GET", "/api/crashes");
const crash = crashes.find(({ cause, user }) => cause === "oom" && user);
const inManual = {
  dashboard: "",
  "dashboard-room": `rooms/${hung.room}`,
  "dashboard-inspector": `rooms/${crash.room}/tabs/${crash.tab}?load=${crash.load}`,
};
const others = {
  hung: `rooms/${hung.room}/tabs/${hung.id}`,
  policy: `rooms/${hung.room}/policy`,
  search: "tabs?search=ada",
  crashes: "builds/crashes",
  loads: "builds/loads?count=hungLoads",
  reference: "api/docs",
  ...Object.fromEntries(["rooms", "tabs", "builds", "events", "keys", "demo"].map((name) => [name, name])),
};
const [folder] = process.argv.slice(2);

const page = await browser.newPage({ viewport: { width: 1366, height: 1000 }, locale: "en-GB" });
const { ticket } = await server.api.json("POST", "/api/tickets", {});
await page.goto(`${server.url}/#ticket=${ticket}`);
await page.getByRole("navigation", { name: "Sections" }).waitFor();
for (const [name, path] of Object.entries(folder ? { ...inManual, ...others } : inManual)) {
  await page.goto(`${server.url}/${path}`);
  // A screen's cards load one by one, and nothing says when the last is drawn.
  await page.waitForTimeout(1200);
  await page.screenshot({ path: join(folder ?? "docs", `${name}.png`) });
}
